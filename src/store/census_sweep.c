#include "store/census_sweep.h"

#include <stdlib.h>

#include "base/console.h"
#include "store/census.h"
#include "store/classes.h"
#include "store/query.h"

/* The sums wrap, as a damaged file may hold anything; its checksums then refuse it. */
struct step {
    uint64_t count_change, bytes_change; /* since the snapshot before */
    uint32_t live_checksum_change, freed_checksum;
    uint64_t freed_count, freed_bytes;
    bool lacks_freed;
};

/* The snapshots of one recording, and the class whose changes are being read. */
struct sweep {
    struct store *store;
    struct snapshot **snapshots;
    struct step *steps;
    size_t count;
    struct class_catalog *catalog;
    const struct class_glob *glob;

    struct class_stat last;
    uint32_t last_checksum;
    bool is_chosen;
    size_t position; /* the first snapshot at or after the last change */
};

static void advance(struct sweep *sweep, int64_t snapshot_id)
{
    /* Gallops, as a busy class changes at nearly every snapshot and a quiet one at hardly any. */
    size_t stride = 1;
    while (sweep->snapshots[sweep->position]->snapshot_id < snapshot_id) {
        size_t far = sweep->position + stride;
        bool is_short = far < sweep->count && sweep->snapshots[far]->snapshot_id <= snapshot_id;
        sweep->position = is_short ? far : sweep->position + 1;
        stride = is_short ? stride * 2 : 1;
    }
}

static bool take_change(void *context, sqlite3_stmt *row, struct error *error)
{
    struct sweep *sweep = context;
    int64_t snapshot_id = sqlite3_column_int64(row, 0);
    if (snapshot_id > sweep->snapshots[sweep->count - 1]->snapshot_id)
        return store_damaged(sweep->store, "its class figures are out of order", error);
    struct class_stat stat = {.class_id = sweep->last.class_id,
                              .live_count = sqlite3_column_int64(row, 1),
                              .live_bytes = sqlite3_column_int64(row, 2),
                              .freed_count = row_figure(row, 3),
                              .freed_bytes = row_figure(row, 4)};
    advance(sweep, snapshot_id);
    const struct snapshot *snapshot = sweep->snapshots[sweep->position];
    struct step *step = &sweep->steps[sweep->position];
    bool is_own = snapshot->snapshot_id == snapshot_id;
    uint32_t checksum = census_live_checksum(&stat);
    step->live_checksum_change += checksum - sweep->last_checksum;
    if (is_own)
        step->freed_checksum += census_freed_checksum(&stat, snapshot->has_freed);
    if (sweep->is_chosen) {
        step->count_change += (uint64_t)stat.live_count - (uint64_t)sweep->last.live_count;
        step->bytes_change += (uint64_t)stat.live_bytes - (uint64_t)sweep->last.live_bytes;
    }
    if (sweep->is_chosen && is_own) {
        step->lacks_freed |= stat.freed_count < 0 || stat.freed_bytes < 0;
        step->freed_count += (uint64_t)stat.freed_count;
        step->freed_bytes += (uint64_t)stat.freed_bytes;
    }
    sweep->last = stat;
    sweep->last_checksum = checksum;
    return true;
}

static bool take_class(void *context, sqlite3_stmt *row, struct error *error)
{
    struct sweep *sweep = context;
    const struct snapshot *last = sweep->snapshots[sweep->count - 1];
    sweep->last = (struct class_stat){.class_id = (uint32_t)sqlite3_column_int64(row, 0)};
    const struct class_name *class = class_catalog_name(sweep->catalog, sweep->last.class_id);
    if (!class)
        return store_damaged(sweep->store, "a class has lost its name", error);
    sweep->is_chosen = class_glob_matches(sweep->glob, class->name);
    sweep->last_checksum = 0;
    sweep->position = 0;
    console_progress("reading the classes", sweep->last.class_id,
                     class_catalog_limit(sweep->catalog));
    return store_each(sweep->store,
                      "SELECT snapshot_id, live_count, live_bytes, freed_count, freed_bytes"
                      " FROM class_changes WHERE recording_id = ?1 AND class_id = ?2"
                      " AND snapshot_id <= ?3 ORDER BY snapshot_id",
                      VALUES(sql_integer(last->recording_id), sql_integer(sweep->last.class_id),
                             sql_integer(last->snapshot_id)),
                      take_change, sweep, error);
}

static bool apply_steps(const struct sweep *sweep, struct error *error)
{
    uint64_t count = 0, bytes = 0;
    uint32_t live_checksum = 0;
    for (size_t i = 0; i < sweep->count; i++) {
        struct snapshot *snapshot = sweep->snapshots[i];
        const struct step *step = &sweep->steps[i];
        count += step->count_change;
        bytes += step->bytes_change;
        live_checksum += step->live_checksum_change;
        int64_t stored;
        if (!store_number(sweep->store,
                          "SELECT census_checksum FROM snapshot_rows WHERE snapshot_id = ?1",
                          VALUES(sql_integer(snapshot->snapshot_id)), &stored, error))
            return false;
        bool is_kept = stored != UNMEASURED; /* a ring may have dropped it meanwhile */
        if (is_kept && stored != (uint32_t)(live_checksum + step->freed_checksum))
            return store_damaged(sweep->store, "class figures fail their checks", error);
        bool has_live = is_kept && snapshot->total_bytes != UNMEASURED;
        bool has_freed = is_kept && snapshot->has_freed && !step->lacks_freed;
        snapshot->object_count = has_live ? (int64_t)count : UNMEASURED;
        snapshot->total_bytes = has_live ? (int64_t)bytes : UNMEASURED;
        snapshot->freed_count = has_freed ? (int64_t)step->freed_count : UNMEASURED;
        snapshot->freed_bytes = has_freed ? (int64_t)step->freed_bytes : UNMEASURED;
    }
    return true;
}

static bool sweep_recording(struct sweep *sweep, struct error *error)
{
    sweep->steps = calloc(sweep->count, sizeof *sweep->steps);
    if (!sweep->steps)
        return error_no_memory(error);
    bool done =
        store_each(sweep->store, "SELECT class_id FROM recording_classes WHERE recording_id = ?1",
                   VALUES(sql_integer(sweep->snapshots[0]->recording_id)), take_class, sweep,
                   error) &&
        apply_steps(sweep, error);
    free(sweep->steps);
    return done;
}

static int compare_snapshots(const void *left, const void *right)
{
    const struct snapshot *a = *(struct snapshot *const *)left,
                          *b = *(struct snapshot *const *)right;
    if (a->recording_id != b->recording_id)
        return a->recording_id < b->recording_id ? -1 : 1;
    return (a->snapshot_id > b->snapshot_id) - (a->snapshot_id < b->snapshot_id);
}

bool census_sweep(struct store *store, const struct class_glob *glob, struct snapshot **snapshots,
                  size_t count, size_t *class_count, struct error *error)
{
    *class_count = 0;
    if (count == 0)
        return true;
    qsort(snapshots, count, sizeof(struct snapshot *), compare_snapshots);
    if (!store_begin(store, error))
        return false;
    struct sweep sweep = {.store = store, .glob = glob};
    bool done = class_catalog_load(store, snapshots[0]->recording_id, &sweep.catalog, error);
    for (uint32_t id = 1; done && id < class_catalog_limit(sweep.catalog); id++) {
        const struct class_name *class = class_catalog_name(sweep.catalog, id);
        *class_count += class && class_glob_matches(glob, class->name);
    }
    for (size_t first = 0; done && first < count; first += sweep.count) {
        sweep.snapshots = snapshots + first;
        sweep.count = 1;
        while (first + sweep.count < count &&
               sweep.snapshots[sweep.count]->recording_id == snapshots[first]->recording_id)
            sweep.count++;
        done = sweep_recording(&sweep, error);
    }
    class_catalog_free(sweep.catalog);
    console_progress_end();
    return store_finish(store, done, error);
}
