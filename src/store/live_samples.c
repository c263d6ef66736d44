#include "store/live_samples.h"

#include <stdlib.h>

#include "base/array.h"
#include "store/checksum.h"
#include "store/internal.h"

static uint32_t sample_checksum(const struct live_sample *sample)
{
    return CHECKSUM_OF(0, sample->object_id, sample->stack_id, sample->time_ns, sample->count,
                       sample->bytes);
}

bool live_sample_is_possible(const struct live_sample *sample, int64_t object_count)
{
    return sample->object_id >= 1 && sample->object_id <= object_count && sample->count >= 0 &&
           sample->count <= sample->bytes && sample->bytes <= MAX_LIVE_SAMPLE_BYTES &&
           sample->time_ns > INT64_MIN / 2 && sample->time_ns < INT64_MAX / 2;
}

bool live_sample_insert(struct store *store, int64_t snapshot_id, const struct live_sample *sample,
                        struct live_sample_sums *sums, struct error *error)
{
    if (!store_run(store,
                   "INSERT OR IGNORE INTO live_samples (snapshot_id, object_id, stack_id, time_ns,"
                   " count, bytes) VALUES (?, ?, ?, ?, ?, ?)",
                   VALUES(sql_integer(snapshot_id), sql_integer(sample->object_id),
                          sql_integer(sample->stack_id), sql_integer(sample->time_ns),
                          sql_integer(sample->count), sql_integer(sample->bytes)),
                   error))
        return false;
    if (sqlite3_changes(store->db)) {
        sums->count++;
        sums->checksum += sample_checksum(sample);
    }
    return true;
}

struct sample_reading {
    struct store *store;
    const struct snapshot *snapshot;
    struct live_sample *samples;
    size_t count, capacity;
    uint32_t checksum;
};

static bool fail_for_damage(const struct sample_reading *reading, struct error *error)
{
    return snapshot_damaged(reading->store, reading->snapshot->snapshot_id, "live samples", error);
}

static bool read_sample(void *context, sqlite3_stmt *row, struct error *error)
{
    enum { OBJECT_ID, STACK_ID, COUNT, BYTES, TIME_NS };
    struct sample_reading *reading = context;
    bool has_integers =
        row_has_figures(row, TIME_NS) && sqlite3_column_type(row, TIME_NS) == SQLITE_INTEGER;
    const struct live_sample sample = {.object_id = (uint32_t)row_figure(row, OBJECT_ID),
                                       .stack_id = row_figure(row, STACK_ID),
                                       .time_ns = sqlite3_column_int64(row, TIME_NS),
                                       .count = row_figure(row, COUNT),
                                       .bytes = row_figure(row, BYTES)};
    if (!has_integers || sample.object_id != row_figure(row, OBJECT_ID) ||
        reading->count == MAX_LIVE_SAMPLES ||
        !live_sample_is_possible(&sample, reading->snapshot->stored_object_count))
        return fail_for_damage(reading, error);
    if (!array_reserve(&reading->samples, &reading->capacity, reading->count + 1, error))
        return false;
    reading->samples[reading->count++] = sample;
    reading->checksum += sample_checksum(&sample);
    return true;
}

static bool read_samples(struct sample_reading *reading, int64_t checksum, struct error *error)
{
    const struct snapshot *snapshot = reading->snapshot;
    return store_each(reading->store,
                      "SELECT object_id, stack_id, count, bytes, time_ns FROM main.live_samples"
                      " WHERE snapshot_id = ?1 ORDER BY object_id",
                      VALUES(sql_integer(snapshot->snapshot_id)), read_sample, reading, error) &&
           ((reading->checksum == checksum &&
             (int64_t)reading->count == snapshot->live_sample_count) ||
            fail_for_damage(reading, error));
}

bool snapshot_live_samples(struct store *store, int64_t snapshot_id, struct live_sample **samples,
                           size_t *count, struct error *error)
{
    struct snapshot_row row;
    struct sample_reading reading = {.store = store, .snapshot = &row.snapshot};
    bool ok = snapshot_row_get(store, snapshot_id, &row, error) &&
              (row.snapshot.live_sample_count == UNMEASURED ||
               read_samples(&reading, row.live_samples_checksum, error));
    if (!ok)
        free(reading.samples);
    *samples = ok ? reading.samples : NULL;
    *count = ok ? reading.count : 0;
    return ok;
}
