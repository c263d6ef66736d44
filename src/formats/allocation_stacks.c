#include "formats/stack_sources.h"

#include <stdlib.h>

#include "analysis/survivors.h"
#include "store/query.h"

#define UNKNOWN_NAME "(unknown)"

static const char sums_sql[] =
    "SELECT a.stack_id, c.class, a.count, a.bytes, a.is_estimate "
    "FROM (SELECT stack_id, class_id, sum(count) AS count, sum(bytes) AS bytes, "
    "             max(is_estimate) AS is_estimate "
    "      FROM allocation_samples WHERE recording_id = ?1 GROUP BY stack_id, class_id) a "
    "LEFT JOIN classes c USING (class_id) ORDER BY a.stack_id";

static const char frames_sql[] =
    "SELECT m.name, iif(?3, f.file, NULL), iif(?3, f.line, NULL) "
    "FROM frames f LEFT JOIN methods m USING (method_id) "
    "WHERE f.stack_id = ?1 AND (?2 OR m.is_wrapper IS NOT 1) ORDER BY f.depth DESC";

static bool query_number(struct store *store, const char *sql, int64_t parameter, int64_t *number,
                         struct error *error)
{
    sqlite3_stmt *query;
    if (!store_prepare(store, sql, &query, error))
        return false;
    sqlite3_bind_int64(query, 1, parameter);
    bool ok = sqlite3_step(query) == SQLITE_ROW || store_fail(store, error);
    *number = ok ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return ok;
}

bool allocation_recording(struct store *store, int64_t last_id, int64_t *recording_id,
                          struct error *error)
{
    return query_number(store,
                        "SELECT max(recording_id) FROM allocation_samples WHERE recording_id <= ?1",
                        last_id, recording_id, error);
}

bool allocations_are_alone(struct store *store, struct snapshot *blank)
{
    struct error ignored;
    struct snapshot *snapshots = NULL;
    size_t count;
    *blank = snapshot_blank();
    blank->snapshot_id = UNMEASURED;
    if (!snapshot_list(store, &snapshots, &count, &ignored))
        return false;
    free(snapshots);
    return !count && allocation_recording(store, INT64_MAX, &blank->recording_id, &ignored) &&
           blank->recording_id;
}

static bool descend_to_column(struct stack_tree *tree, uint32_t *frame, sqlite3_stmt *row,
                              int column, struct error *error)
{
    const char *name = (const char *)sqlite3_column_text(row, column);
    return stack_tree_descend_to(tree, frame, name ? name : UNKNOWN_NAME, error);
}

static bool descend_to_frame(struct stack_tree *tree, uint32_t *frame, sqlite3_stmt *row,
                             struct error *error)
{
    const char *method = row_text(row, 0), *file = row_text(row, 1);
    int64_t line = row_figure(row, 2);
    bool has_line = file && line > 0;
    const struct stack_name name = {method ? method : UNKNOWN_NAME, has_line ? file : "",
                                    has_line ? line : 0};
    return stack_tree_descend(tree, frame, name, error);
}

static bool prepare_frames(struct store *store, struct stack_detail detail, sqlite3_stmt **frames,
                           struct error *error)
{
    if (!store_prepare(store, frames_sql, frames, error))
        return false;
    sqlite3_bind_int(*frames, 2, detail.keeps_wrappers);
    sqlite3_bind_int(*frames, 3, detail.keeps_lines);
    return true;
}

static bool find_caller(struct store *store, sqlite3_stmt *frames, int64_t stack_id,
                        struct stack_tree *tree, uint32_t *caller, struct error *error)
{
    sqlite3_reset(frames);
    sqlite3_bind_int64(frames, 1, stack_id);
    *caller = STACK_TOP;
    int status;
    while ((status = sqlite3_step(frames)) == SQLITE_ROW)
        if (!descend_to_frame(tree, caller, frames, error))
            return false;
    if (status != SQLITE_DONE)
        return store_fail(store, error);
    return *caller != STACK_TOP || stack_tree_descend_to(tree, caller, UNKNOWN_NAME, error);
}

static bool add_sums(struct store *store, sqlite3_stmt *sums, sqlite3_stmt *frames,
                     struct stack_tree *tree, struct error *error)
{
    int64_t stack_id = -1, all_counts = 0, all_bytes = 0;
    uint32_t caller = STACK_TOP;
    int status;
    while ((status = sqlite3_step(sums)) == SQLITE_ROW) {
        if (stack_id != sqlite3_column_int64(sums, 0)) {
            stack_id = sqlite3_column_int64(sums, 0);
            if (!find_caller(store, frames, stack_id, tree, &caller, error))
                return false;
        }
        int64_t count = sqlite3_column_int64(sums, 2), bytes = sqlite3_column_int64(sums, 3);
        if (count < 0 || bytes < 0 || __builtin_add_overflow(all_counts, count, &all_counts) ||
            __builtin_add_overflow(all_bytes, bytes, &all_bytes))
            return error_set(error, "%s is damaged: its allocations do not add up; record again",
                             store_path(store));
        uint32_t frame = caller;
        if (!descend_to_column(tree, &frame, sums, 1, error))
            return false;
        tree->frames[frame].count += count;
        tree->frames[frame].bytes += bytes;
        tree->is_estimate |= sqlite3_column_int(sums, 4) != 0;
    }
    return status == SQLITE_DONE || store_fail(store, error);
}

bool allocation_stacks(struct store *store, int64_t recording_id, struct stack_detail detail,
                       struct stack_tree *tree, struct error *error)
{
    sqlite3_stmt *sums = NULL, *frames = NULL;
    bool ok = store_prepare(store, sums_sql, &sums, error) &&
              prepare_frames(store, detail, &frames, error);
    if (ok) {
        sqlite3_bind_int64(sums, 1, recording_id);
        ok = add_sums(store, sums, frames, tree, error) &&
             query_number(store, "SELECT sum(bytes) FROM profile_losses WHERE recording_id = ?1",
                          recording_id, &tree->lost_bytes, error);
    }
    sqlite3_finalize(sums);
    sqlite3_finalize(frames);
    return ok;
}

static int compare_stacks(const void *left, const void *right)
{
    const struct live_sample *a = left, *b = right;
    return (a->stack_id > b->stack_id) - (a->stack_id < b->stack_id);
}

static bool add_survivors(const struct heap *heap, struct live_sample *samples, size_t count,
                          sqlite3_stmt *frames, struct stack_tree *tree, struct error *error)
{
    if (count)
        qsort(samples, count, sizeof *samples, compare_stacks);
    uint32_t caller = STACK_TOP;
    for (size_t i = 0; i < count; i++) {
        if ((i == 0 || samples[i].stack_id != samples[i - 1].stack_id) &&
            !find_caller(heap->store, frames, samples[i].stack_id, tree, &caller, error))
            return false;
        uint32_t frame = caller;
        if (!stack_tree_descend_to(tree, &frame, heap_class_of(heap, samples[i].object_id), error))
            return false;
        tree->frames[frame].live_count += samples[i].count;
        tree->frames[frame].live_bytes += samples[i].bytes;
    }
    return true;
}

bool survivor_stacks(struct store *store, const struct snapshot *snapshot,
                     struct stack_detail detail, struct stack_tree *tree, struct error *error)
{
    struct heap *heap;
    if (!heap_open(store, snapshot, HEAP_OBJECTS, &heap, error))
        return false;
    struct survivors survivors;
    sqlite3_stmt *frames = NULL;
    bool ok = survivors_load(heap, &survivors, error) &&
              prepare_frames(store, detail, &frames, error) &&
              add_survivors(heap, survivors.samples, survivors.count, frames, tree, error);
    tree->has_live = true;
    sqlite3_finalize(frames);
    free(survivors.samples);
    heap_close(heap);
    return ok;
}
