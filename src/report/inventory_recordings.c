#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "base/console.h"
#include "base/map.h"
#include "base/units.h"
#include "report/inventory.h"
#include "report/provenance.h"
#include "store/query.h"
#include "store/recording.h"

enum {
    RECORDING_ID,
    PID,
    PROCESS_KEY,
    STARTED_AT,
    CLOCK_ORIGIN,
    CLOCK_FREQUENCY,
    ENDED_BY,
    SNAPSHOT_COUNT,
    FULL_COUNT,
    FIRST_ID,
    LAST_ID,
    FIRST_TIME,
    LAST_TIME,
    STRINGS_COUNT,
    VALUES_COUNT,
    FIXED_COUNT
};

static const char *const fixed_keys[FIXED_COUNT] = {"recording_id",
                                                    "pid",
                                                    "process_key",
                                                    "started_at",
                                                    "clock_origin_ns",
                                                    "clock_frequency",
                                                    "ended_by",
                                                    "snapshot_count",
                                                    "full_snapshot_count",
                                                    "first_snapshot_id",
                                                    "last_snapshot_id",
                                                    "first_time_ns",
                                                    "last_time_ns",
                                                    "snapshots_with_strings",
                                                    "snapshots_with_values"};

static const char recordings_sql[] =
    "SELECT recording_id, pid, process_key, started_at, clock_origin_ns, clock_frequency, ended_by,"
    " count(snapshot_id), coalesce(sum(is_full), 0), min(snapshot_id), max(snapshot_id),"
    " min(time_ns), max(time_ns), coalesce(sum(has_strings), 0), coalesce(sum(has_values), 0)"
    " FROM recordings LEFT JOIN snapshots USING (recording_id)"
    " GROUP BY recording_id ORDER BY recording_id";

struct listing {
    FILE *out;
    struct store *store;
    struct table *table;
    struct map keys;            /* of all metadata */
    struct provenance previous; /* its `recording_id` is 0 at first */
};

static const char *explain_end(const char *ended_by)
{
    static const char *const meanings[][2] = {
        {"collect", "its snapshot was taken"},
        {"import", "it was read from another tool's file"},
        {"duration", "its time was up"},
        {"signal", "the recorder was told to stop"},
        {"target-exit", "the process ended"},
        {"error", "the recorder failed; the snapshots up to then are whole"},
    };
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        if (strcmp(ended_by, meanings[i][0]) == 0)
            return meanings[i][1];
    }
    return "unknown to this version of heapdb";
}

#define FIELD "  %-22s "

static bool print_metadata(void *out, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    const char *key = row_text(row, 0), *value = row_text(row, 1);
    console_line(out, FIELD "%s", key ? key : "", value ? value : "-");
    return true;
}

static void print_snapshot_span(FILE *out, sqlite3_stmt *row)
{
    int64_t count = row_figure(row, SNAPSHOT_COUNT), full_count = row_figure(row, FULL_COUNT);
    int64_t span_ns;
    if (__builtin_sub_overflow(sqlite3_column_int64(row, LAST_TIME),
                               sqlite3_column_int64(row, FIRST_TIME), &span_ns))
        span_ns = INT64_MAX;
    if (count == 0)
        console_line(out, FIELD "none", "snapshots");
    else if (count == 1)
        console_line(out, FIELD "1 %s (@%" PRId64 ")", "snapshots", full_count ? "full" : "census",
                     row_figure(row, FIRST_ID));
    else
        console_line(out, FIELD "%s, %s of them full (@%" PRId64 " to @%" PRId64 "), over %s",
                     "snapshots", units_count(count).text, units_count(full_count).text,
                     row_figure(row, FIRST_ID), row_figure(row, LAST_ID),
                     units_duration(span_ns).text);
}

static void print_contents(FILE *out, sqlite3_stmt *row)
{
    int64_t strings = row_figure(row, STRINGS_COUNT), values = row_figure(row, VALUES_COUNT);
    int64_t count = values > 0 ? values : strings;
    if (count > 0)
        console_line(out, FIELD "%s in %s snapshot%s, which may be secret", "contents",
                     values > 0 ? "field values and strings" : "strings", units_count(count).text,
                     count == 1 ? "" : "s");
}

static bool print_recording(void *context, sqlite3_stmt *row, struct error *error)
{
    struct listing *listing = context;
    FILE *out = listing->out;
    struct provenance provenance;
    if (!provenance_load(listing->store, row_figure(row, RECORDING_ID), &provenance, error))
        return false;
    fputc('\n', out);
    console_heading(out, "Recording %" PRId64 ": %s", provenance.recording_id,
                    provenance_process(&provenance).text);
    console_line(out, FIELD "%s UTC", "started",
                 provenance_time(provenance.started_unix_ns, TIME_DATE_AND_CLOCK).text);
    const char *ended_by = row_text(row, ENDED_BY);
    if (ended_by)
        console_line(out, FIELD "%s: %s", "ended by", ended_by, explain_end(ended_by));
    else
        console_line(out, FIELD "nothing yet: it is running, or the recorder was killed",
                     "ended by");
    print_snapshot_span(out, row);
    print_contents(out, row);

    /* Each collect makes a recording, so most would only repeat the one before. */
    bool continues = *provenance.process_key &&
                     strcmp(provenance.process_key, listing->previous.process_key) == 0;
    int64_t previous_id = continues ? listing->previous.recording_id : 0;
    listing->previous = provenance;
    if (continues)
        console_line(out, FIELD "the same as in recording %" PRId64, "process", previous_id);
    return store_each(listing->store,
                      "SELECT key, value FROM metadata WHERE recording_id = ?1 EXCEPT"
                      " SELECT key, value FROM metadata WHERE recording_id = ?2 ORDER BY key",
                      VALUES(sql_integer(provenance.recording_id), sql_integer(previous_id)),
                      print_metadata, out, error);
}

static bool print_for_people(struct listing *listing, struct error *error)
{
    struct store *store = listing->store;
    int64_t recordings, snapshots;
    if (!store_number(store, "SELECT count(*) FROM recordings", NO_VALUES, &recordings, error) ||
        !store_number(store, "SELECT count(*) FROM snapshots", NO_VALUES, &snapshots, error))
        return false;
    struct stat status = {0};
    bool has_size = stat(store_path(store), &status) == 0 && S_ISREG(status.st_mode);
    console_heading(listing->out, "%s: %s recording%s, %s snapshot%s%s%s", store_path(store),
                    units_count(recordings).text, recordings == 1 ? "" : "s",
                    units_count(snapshots).text, snapshots == 1 ? "" : "s", has_size ? ", " : "",
                    has_size ? units_size(status.st_size).text : "");
    return store_each(store, recordings_sql, NO_VALUES, print_recording, listing, error);
}

static bool add_key(void *keys, sqlite3_stmt *row, struct error *error)
{
    const char *key = row_text(row, 0);
    return !key || map_insert(keys, key, strlen(key), error);
}

static bool add_row(void *context, sqlite3_stmt *row, struct error *error)
{
    struct listing *listing = context;
    for (int i = 0; i < FIXED_COUNT; i++) {
        if (sqlite3_column_type(row, i) == SQLITE_INTEGER)
            table_integer(listing->table, sqlite3_column_int64(row, i));
        else
            table_text(listing->table, row_text(row, i));
    }
    for (size_t i = 0; i < listing->keys.count; i++) {
        char *value;
        if (!recording_get_metadata(listing->store, row_figure(row, RECORDING_ID),
                                    map_key(&listing->keys, i), &value, error))
            return false;
        table_text(listing->table, value);
        free(value);
    }
    return true;
}

/* A user's key such as "pid" must not hide the column of that name. */
static const char *column_key(const char *key, char (*prefixed)[32])
{
    for (size_t i = 0; i < FIXED_COUNT; i++) {
        if (strcmp(key, fixed_keys[i]) == 0) {
            snprintf(prefixed[i], sizeof prefixed[i], "metadata.%s", key);
            return prefixed[i];
        }
    }
    return key;
}

static bool print_for_programs(struct listing *listing, enum table_format format,
                               struct error *error)
{
    if (!store_each(listing->store, "SELECT DISTINCT key FROM metadata ORDER BY key", NO_VALUES,
                    add_key, &listing->keys, error))
        return false;
    size_t count = FIXED_COUNT + listing->keys.count;
    struct column *columns = calloc(count, sizeof *columns);
    if (!columns)
        return error_no_memory(error);
    char prefixed[FIXED_COUNT][32];
    for (size_t i = 0; i < count; i++)
        columns[i].key = i < FIXED_COUNT
                             ? fixed_keys[i]
                             : column_key(map_key(&listing->keys, i - FIXED_COUNT), prefixed);
    listing->table = table_begin(listing->out, format, columns, count);
    bool done = store_each(listing->store, recordings_sql, NO_VALUES, add_row, listing, error);
    if (done)
        done = table_end(listing->table, error);
    else
        table_abandon(listing->table);
    free(columns);
    return done;
}

bool inventory_print_recordings(FILE *out, struct store *store, enum table_format format,
                                struct error *error)
{
    struct listing listing = {.out = out, .store = store};
    bool done = format == FORMAT_TABLE ? print_for_people(&listing, error)
                                       : print_for_programs(&listing, format, error);
    map_free(&listing.keys);
    return done;
}
