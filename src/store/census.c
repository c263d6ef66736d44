#include "store/census.h"

#include <stdlib.h>

#include "base/array.h"
#include "store/checksum.h"
#include "store/internal.h"

struct census_class {
    int64_t live_count, live_bytes; /* as stored last */
    struct class_stat next;         /* the snapshot being written; class id 0 until it is given */
    bool is_listed;
};

/* The freed figure of a class that has no row for a snapshot. */
static int64_t usual_freed(bool has_freed)
{
    return has_freed ? 0 : UNMEASURED;
}

static bool has_own_freed(const struct class_stat *stat, bool has_freed)
{
    return stat->freed_count != usual_freed(has_freed) ||
           stat->freed_bytes != usual_freed(has_freed);
}

static bool has_live(const struct class_stat *stat)
{
    return stat->live_count != 0 || stat->live_bytes != 0;
}

uint32_t census_live_checksum(const struct class_stat *stat)
{
    return has_live(stat) ? CHECKSUM_OF(0, stat->class_id, stat->live_count, stat->live_bytes) : 0;
}

uint32_t census_freed_checksum(const struct class_stat *stat, bool has_freed)
{
    if (!has_own_freed(stat, has_freed))
        return 0;
    return CHECKSUM_OF(1, stat->class_id, stat->freed_count, stat->freed_bytes);
}

void census_forget(struct census_state *state)
{
    free(state->classes);
    free(state->listed);
    *state = (struct census_state){0};
}

struct census_reading {
    struct store *store;
    int64_t snapshot_id;
    bool has_freed;
    struct class_stat *stats;
    size_t count, capacity;
    uint32_t checksum;
};

static bool read_stat(void *context, sqlite3_stmt *row, struct error *error)
{
    struct census_reading *reading = context;
    int64_t class_id = sqlite3_column_int64(row, 0);
    bool is_own = sqlite3_column_int64(row, 1) == reading->snapshot_id;
    struct class_stat stat = {
        .class_id = (uint32_t)class_id,
        .live_count = row_figure(row, 2),
        .live_bytes = row_figure(row, 3),
        .freed_count = is_own ? row_figure(row, 4) : usual_freed(reading->has_freed),
        .freed_bytes = is_own ? row_figure(row, 5) : usual_freed(reading->has_freed),
    };
    if (class_id < 1 || class_id > MAX_CLASS_ID || stat.live_count < 0 || stat.live_bytes < 0 ||
        stat.freed_count < UNMEASURED || stat.freed_bytes < UNMEASURED)
        return store_damaged(reading->store, "a class has impossible figures", error);
    if (!has_live(&stat) && !has_own_freed(&stat, reading->has_freed))
        return true;
    if (!array_reserve(&reading->stats, &reading->capacity, reading->count + 1, error))
        return false;
    reading->stats[reading->count++] = stat;
    reading->checksum +=
        census_live_checksum(&stat) + census_freed_checksum(&stat, reading->has_freed);
    return true;
}

/* The join with `classes` makes a lost name a failed checksum, so every id handed out has one. */
static bool read_stats(struct census_reading *reading, int64_t recording_id, struct error *error)
{
    return store_each(
        reading->store,
        "SELECT m.class_id, snapshot_id, live_count, live_bytes, freed_count, freed_bytes"
        " FROM recording_classes m CROSS JOIN classes k ON k.class_id = m.class_id"
        " CROSS JOIN class_changes c ON c.recording_id = ?1 AND c.class_id = m.class_id"
        " AND c.snapshot_id = (SELECT max(x.snapshot_id) FROM class_changes x"
        "  WHERE x.recording_id = ?1 AND x.class_id = m.class_id AND x.snapshot_id <= ?2)"
        " WHERE m.recording_id = ?1 ORDER BY m.class_id",
        VALUES(sql_integer(recording_id), sql_integer(reading->snapshot_id)), read_stat, reading,
        error);
}

static bool read_census(struct census_reading *reading, struct error *error)
{
    struct snapshot_row row;
    if (!snapshot_row_get(reading->store, reading->snapshot_id, &row, error))
        return false;
    reading->has_freed = row.snapshot.has_freed;
    if (!read_stats(reading, row.snapshot.recording_id, error))
        return false;
    if (reading->checksum != row.census_checksum)
        return snapshot_damaged(reading->store, reading->snapshot_id, "class figures", error);
    if (row.snapshot.object_count == UNMEASURED)
        for (size_t i = 0; i < reading->count; i++)
            reading->stats[i].live_count = reading->stats[i].live_bytes = UNMEASURED;
    return true;
}

bool snapshot_class_stats(struct store *store, int64_t snapshot_id, struct class_stat **stats,
                          size_t *count, struct error *error)
{
    struct census_reading reading = {.store = store, .snapshot_id = snapshot_id};
    bool ok = read_census(&reading, error);
    if (!ok)
        free(reading.stats);
    *stats = ok ? reading.stats : NULL;
    *count = ok ? reading.count : 0;
    return ok;
}

static struct census_class *list_class(struct store *store, uint32_t class_id, struct error *error)
{
    struct census_state *state = &store->census;
    if (class_id < state->class_capacity && state->classes[class_id].is_listed)
        return &state->classes[class_id];
    int64_t known;
    struct sql_value id = sql_integer(class_id);
    if (!store_number(store, "SELECT 1 FROM classes WHERE class_id = ?1", VALUES(id), &known,
                      error))
        return NULL;
    if (known != 1 || class_id > MAX_CLASS_ID) {
        error_format(error, EXIT_FAILED, "a snapshot counts class %u, which %s does not have",
                     class_id, store->path);
        return NULL;
    }
    if (!array_reserve(&state->classes, &state->class_capacity, (size_t)class_id + 1, error) ||
        !array_reserve(&state->listed, &state->listed_capacity, state->listed_count + 1, error) ||
        !store_run(store,
                   "INSERT OR IGNORE INTO recording_classes (recording_id, class_id)"
                   " VALUES (?1, ?2)",
                   VALUES(sql_integer(state->recording_id), id), error))
        return NULL;
    state->listed[state->listed_count++] = class_id;
    state->classes[class_id].is_listed = true;
    return &state->classes[class_id];
}

static bool recall(struct store *store, int64_t recording_id, struct error *error)
{
    if (store->census.recording_id == recording_id)
        return true;
    census_forget(&store->census);
    store->census.recording_id = recording_id;
    struct census_reading reading = {.store = store, .snapshot_id = INT64_MAX};
    bool ok = read_stats(&reading, recording_id, error);
    for (size_t i = 0; ok && i < reading.count; i++) {
        struct census_class *class = list_class(store, reading.stats[i].class_id, error);
        if ((ok = class != NULL)) {
            class->live_count = reading.stats[i].live_count;
            class->live_bytes = reading.stats[i].live_bytes;
        }
    }
    store->census.live_checksum = reading.checksum;
    free(reading.stats);
    return ok;
}

/* A sum with an unmeasured part is unmeasured. False on overflow. */
static bool add_figure(int64_t *sum, int64_t part)
{
    if (*sum >= 0 && part >= 0)
        return !__builtin_add_overflow(*sum, part, sum);
    *sum = UNMEASURED;
    return true;
}

static bool add_stat(struct class_stat *sum, const struct class_stat *part, struct error *error)
{
    return (add_figure(&sum->live_count, part->live_count) &&
            add_figure(&sum->live_bytes, part->live_bytes) &&
            add_figure(&sum->freed_count, part->freed_count) &&
            add_figure(&sum->freed_bytes, part->freed_bytes)) ||
           error_set(error, "a snapshot's totals do not fit in 63 bits; its source is damaged");
}

static bool gather(struct store *store, const struct class_stat *stats, size_t count,
                   struct class_stat *total, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!add_stat(total, &stats[i], error))
            return false;
        if (stats[i].class_id == 0 && stats[i].live_count < 0)
            continue;
        struct census_class *class = list_class(store, stats[i].class_id, error);
        if (!class || !add_stat(&class->next, &stats[i], error))
            return false;
        class->next.class_id = stats[i].class_id;
    }
    return true;
}

static bool write_change(struct store *store, const struct snapshot *snapshot, uint32_t class_id,
                         uint32_t *freed_checksum, struct error *error)
{
    struct census_class *class = &store->census.classes[class_id];
    struct class_stat before = {class_id, class->live_count, class->live_bytes, 0, 0};
    struct class_stat now = class->next;
    class->next = (struct class_stat){0};
    now.class_id = class_id;
    if (snapshot->object_count == UNMEASURED) {
        now.live_count = before.live_count;
        now.live_bytes = before.live_bytes;
    }
    if (!snapshot->has_freed && now.freed_count <= 0 && now.freed_bytes <= 0)
        now.freed_count = now.freed_bytes = UNMEASURED;
    if (now.live_count == before.live_count && now.live_bytes == before.live_bytes &&
        !has_own_freed(&now, snapshot->has_freed))
        return true;
    class->live_count = now.live_count;
    class->live_bytes = now.live_bytes;
    store->census.live_checksum += census_live_checksum(&now) - census_live_checksum(&before);
    *freed_checksum += census_freed_checksum(&now, snapshot->has_freed);
    return store_run(store,
                     "INSERT INTO class_changes (recording_id, class_id, snapshot_id, live_count,"
                     " live_bytes, freed_count, freed_bytes) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
                     VALUES(sql_integer(snapshot->recording_id), sql_integer(class_id),
                            sql_integer(snapshot->snapshot_id), sql_integer(now.live_count),
                            sql_integer(now.live_bytes), sql_figure(now.freed_count),
                            sql_figure(now.freed_bytes)),
                     error);
}

bool census_write(struct store *store, struct snapshot *snapshot, const struct class_stat *stats,
                  size_t count, int64_t *checksum, struct error *error)
{
    struct class_stat total = {0};
    if (!recall(store, snapshot->recording_id, error) ||
        !gather(store, stats, count, &total, error))
        return false;
    bool knows_live = total.live_count != UNMEASURED && total.live_bytes != UNMEASURED;
    snapshot->object_count = knows_live ? total.live_count : UNMEASURED;
    snapshot->total_bytes = knows_live ? total.live_bytes : UNMEASURED;
    snapshot->freed_count = snapshot->has_freed ? total.freed_count : UNMEASURED;
    snapshot->freed_bytes = snapshot->has_freed ? total.freed_bytes : UNMEASURED;

    uint32_t freed_checksum = 0;
    for (size_t i = 0; i < store->census.listed_count; i++)
        if (!write_change(store, snapshot, store->census.listed[i], &freed_checksum, error))
            return false;
    *checksum = (uint32_t)(store->census.live_checksum + freed_checksum);
    return true;
}

struct pruning {
    struct store *store;
    int64_t recording_id;
    int64_t before_id, after_id; /* the snapshots that remain on both sides of the gap */
};

/* Of a class's changes in the gap, only the last still says anything; and not even that one, if it
 * is the class's first and says that nothing lives. */
static bool prune_class(const struct pruning *gap, int64_t class_id, int64_t last_id,
                        struct error *error)
{
    struct sql_value recording = sql_integer(gap->recording_id), class = sql_integer(class_id);
    return store_run(gap->store,
                     "DELETE FROM class_changes WHERE recording_id = ?1 AND class_id = ?2"
                     " AND snapshot_id > ?3 AND snapshot_id <= ?4 AND (snapshot_id < ?4 OR"
                     " (?4 < ?5 AND live_count = 0 AND live_bytes = 0 AND NOT EXISTS (SELECT 1"
                     "  FROM class_changes WHERE recording_id = ?1 AND class_id = ?2"
                     "  AND snapshot_id <= ?3)))",
                     VALUES(recording, class, sql_integer(gap->before_id), sql_integer(last_id),
                            sql_integer(gap->after_id)),
                     error);
}

static bool prune_row(void *gap, sqlite3_stmt *row, struct error *error)
{
    return row_figure(row, 1) == UNMEASURED ||
           prune_class(gap, sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1), error);
}

bool census_prune(struct store *store, int64_t recording_id, int64_t deleted_id,
                  struct error *error)
{
    struct pruning gap = {.store = store, .recording_id = recording_id};
    struct sql_value recording = sql_integer(recording_id), deleted = sql_integer(deleted_id);
    if (!store_number(store,
                      "SELECT max(snapshot_id) FROM snapshot_rows"
                      " WHERE recording_id = ?1 AND snapshot_id < ?2",
                      VALUES(recording, deleted), &gap.before_id, error) ||
        !store_number(store,
                      "SELECT min(snapshot_id) FROM snapshot_rows"
                      " WHERE recording_id = ?1 AND snapshot_id >= ?2",
                      VALUES(recording, deleted), &gap.after_id, error))
        return false;
    if (gap.after_id == UNMEASURED)
        gap.after_id = INT64_MAX;
    if (!store_each(store,
                    "SELECT class_id, (SELECT max(snapshot_id) FROM class_changes c"
                    " WHERE c.recording_id = ?1 AND c.class_id = m.class_id AND snapshot_id > ?2"
                    " AND snapshot_id <= ?3) FROM recording_classes m WHERE recording_id = ?1",
                    VALUES(recording, sql_integer(gap.before_id), sql_integer(gap.after_id)),
                    prune_row, &gap, error) ||
        !store_run(store,
                   "DELETE FROM recording_classes AS m WHERE recording_id = ?1 AND NOT EXISTS"
                   " (SELECT 1 FROM class_changes c"
                   "  WHERE c.recording_id = ?1 AND c.class_id = m.class_id)",
                   VALUES(recording), error))
        return false;
    if (sqlite3_changes(store->db))
        census_forget(&store->census);
    return true;
}
