/* Snapshots go through the reader and the writer, so they are checked on the way. Other rows are
 * copied as they are, but for the columns that hold ids. */
#include "store/merge.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "store/chunk.h"
#include "store/internal.h"
#include "store/older.h"
#include "store/recording.h"
#include "store/snapshot_writer.h"

/* Ids that count through a whole file. The source's are moved past the target's. */
enum { METHOD_IDS, STACK_IDS, RANGE_IDS };
static const struct {
    const char *column, *highest;
} shifted_ids[] = {
    [METHOD_IDS] = {"method_id",
                    "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'methods'"},
    [STACK_IDS] = {"stack_id", "SELECT coalesce(max(stack_id), 0) FROM stacks"},
    [RANGE_IDS] = {"range_id", "SELECT coalesce(max(range_id), 0) FROM code_ranges"},
};

struct merge {
    struct store *target, *source;
    bool skips_damage;
    bool has_whole_recordings; /* the rows that their checksums cover can be trusted */
    bool has_failed_to_read;   /* and not to write */
    struct merge_totals *totals;
    uint32_t *class_ids; /* the target's, by the source's */
    uint32_t class_limit;
    int64_t shifts[COUNT_OF(shifted_ids)];
    int64_t source_id, target_id; /* of the recording being copied */
};

static bool reading(struct merge *merge, bool ok)
{
    merge->has_failed_to_read = !ok;
    return ok;
}

static bool skip_damage(struct merge *merge, const struct error *error)
{
    if (!merge->skips_damage || !merge->has_failed_to_read)
        return false;
    console_warn("left out a part: %.*s", (int)strcspn(error->message, ";"), error->message);
    merge->totals->damaged_parts++;
    merge->has_failed_to_read = false;
    return true;
}

/* 0, which the writer refuses, for a class that the source lacks. */
static uint32_t map_class(const struct merge *merge, int64_t class_id)
{
    return class_id > 0 && class_id < merge->class_limit ? merge->class_ids[class_id] : 0;
}

static bool copy_classes(struct merge *merge, struct error *error)
{
    struct class_catalog *catalog;
    if (!class_catalog_load(merge->source, merge->source_id, &catalog, error))
        return false;
    bool ok = true;
    if (!merge->class_ids) {
        merge->class_limit = class_catalog_limit(catalog);
        merge->class_ids = calloc(merge->class_limit, sizeof *merge->class_ids);
        ok = merge->class_ids || error_no_memory(error);
    }
    for (uint32_t id = 1; ok && id < merge->class_limit; id++) {
        const struct class_name *name = class_catalog_name(catalog, id);
        const struct class_layout *layout = class_catalog_layout(catalog, id);
        uint32_t *mapped = &merge->class_ids[id];
        ok = (!name || *mapped || class_intern(merge->target, name, mapped, error)) &&
             (!layout || class_set_layout(merge->target, merge->target_id, *mapped, layout, error));
    }
    class_catalog_free(catalog);
    return ok;
}

static int bind_mapped(const struct merge *merge, sqlite3_stmt *insert, sqlite3_stmt *row,
                       int column)
{
    const char *name = sqlite3_column_name(row, column);
    if (sqlite3_column_type(row, column) == SQLITE_INTEGER) {
        int64_t id = sqlite3_column_int64(row, column);
        if (strcmp(name, "recording_id") == 0)
            return sqlite3_bind_int64(insert, column + 1, merge->target_id);
        if (strcmp(name, "class_id") == 0)
            return sqlite3_bind_int64(insert, column + 1, map_class(merge, id));
        for (size_t i = 0; i < COUNT_OF(shifted_ids); i++)
            if (strcmp(name, shifted_ids[i].column) == 0)
                return sqlite3_bind_int64(insert, column + 1,
                                          (int64_t)((uint64_t)id + (uint64_t)merge->shifts[i]));
    }
    return sqlite3_bind_value(insert, column + 1, sqlite3_column_value(row, column));
}

static bool copy_rows(struct merge *merge, sqlite3_stmt *rows, sqlite3_stmt *insert,
                      struct error *error)
{
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        for (int i = 0; i < sqlite3_column_count(rows); i++)
            if (bind_mapped(merge, insert, rows, i) != SQLITE_OK)
                return store_fail(merge->target, error);
        if (sqlite3_step(insert) != SQLITE_DONE)
            return store_fail(merge->target, error);
        sqlite3_reset(insert);
    }
    return reading(merge, status == SQLITE_DONE || store_fail(merge->source, error));
}

static bool copy_table(struct merge *merge, const struct recording_table *table,
                       struct error *error)
{
    sqlite3_stmt *rows, *insert = NULL;
    if (!recording_table_select(merge->source, table, merge->source_id, &rows, error))
        return false;
    char *sql = store_insert_sql_for(table->name, rows);
    bool ok = (sql || error_no_memory(error)) &&
              store_compile(merge->target, sql, &insert, error) &&
              copy_rows(merge, rows, insert, error);
    sqlite3_free(sql);
    sqlite3_finalize(insert);
    sqlite3_finalize(rows);
    return ok;
}

/* The references and strings that are still to be copied. */
struct followers {
    struct object_reader *reader;
    struct ref_chunk refs;
    struct string_chunk strings;
    size_t ref_chunk_count, string_chunk_count; /* fetched so far */
};

static bool refill(struct merge *merge, struct followers *left, struct error *error)
{
    return reading(
        merge, (left->refs.count > 0 ||
                object_reader_refs(left->reader, left->ref_chunk_count++, &left->refs, error)) &&
                   (left->strings.count > 0 ||
                    object_reader_strings(left->reader, left->string_chunk_count++, &left->strings,
                                          error)));
}

static bool copy_followers(struct merge *merge, struct followers *left, uint32_t object_id,
                           struct snapshot_writer *writer, struct error *error)
{
    while (left->refs.count > 0 && left->refs.refs->from_id == object_id) {
        const struct ref *ref = left->refs.refs++;
        if (!snapshot_writer_add_ref(writer, ref->to_id, ref->slot, error) ||
            (--left->refs.count == 0 && !refill(merge, left, error)))
            return false;
    }
    if (left->strings.count == 0 || left->strings.strings->object_id != object_id)
        return true;
    return snapshot_writer_add_string(writer, left->strings.strings++, error) &&
           (--left->strings.count > 0 || refill(merge, left, error));
}

/* Layouts keep their numbers, and name no class. */
static bool copy_values(struct merge *merge, struct object_reader *reader,
                        struct snapshot_writer *writer, struct error *error)
{
    struct value_chunk chunk = {.count = 1};
    bool ok = true;
    for (size_t index = 0; ok && chunk.count > 0; index++) {
        ok = reading(merge, object_reader_values(reader, index, false, &chunk, error));
        for (uint32_t i = 0, number; ok && index == 0 && i < chunk.layout_count; i++)
            ok = snapshot_writer_add_value_layout(writer, chunk.layouts[i], &number, error);
        for (uint32_t i = 0; ok && i < chunk.count; i++)
            ok = snapshot_writer_add_values(writer, &chunk.runs[i], error);
    }
    return ok;
}

static bool copy_objects(struct merge *merge, const struct snapshot *snapshot,
                         struct snapshot_writer *writer, struct error *error)
{
    struct followers left = {0};
    struct object_chunk chunk = {.count = 1};
    bool ok = reading(merge, object_reader_open(merge->source, snapshot, &left.reader, error)) &&
              refill(merge, &left, error);
    for (size_t index = 0; ok && chunk.count > 0; index++) {
        ok = reading(merge, object_reader_objects(left.reader, index, &chunk, error));
        for (uint32_t i = 0; ok && i < chunk.count; i++) {
            struct object object = chunk.objects[i];
            object.class_id = map_class(merge, object.class_id);
            ok = snapshot_writer_add_object(writer, &object, error) &&
                 copy_followers(merge, &left, chunk.first_id + i, writer, error);
        }
        if (chunk.count > 0)
            console_progress("merging", chunk.first_id, (uint64_t)snapshot->stored_object_count);
    }
    ok = ok && copy_values(merge, left.reader, writer, error);
    object_reader_close(left.reader);
    return ok;
}

static bool copy_roots(struct merge *merge, int64_t snapshot_id, struct snapshot_writer *writer,
                       struct error *error)
{
    struct root *roots;
    size_t count;
    bool ok = reading(merge, snapshot_roots(merge->source, snapshot_id, &roots, &count, error));
    for (size_t i = 0; ok && i < count; i++)
        ok = snapshot_writer_add_root(writer, &roots[i], error);
    free(roots);
    return ok;
}

/* They are of no use without their stacks, which a damaged recording loses. */
static bool copy_live_samples(struct merge *merge, const struct snapshot *snapshot,
                              struct snapshot_writer *writer, struct error *error)
{
    if (snapshot->live_sample_count == UNMEASURED || !merge->has_whole_recordings)
        return true;
    struct live_sample *samples;
    size_t count;
    bool ok = reading(merge, snapshot_live_samples(merge->source, snapshot->snapshot_id, &samples,
                                                   &count, error));
    for (size_t i = 0; i < count; i++)
        samples[i].stack_id =
            (int64_t)((uint64_t)samples[i].stack_id + (uint64_t)merge->shifts[STACK_IDS]);
    ok = ok && snapshot_writer_add_live_samples(writer, samples, count, error);
    free(samples);
    return ok;
}

static bool copy_calls(struct merge *merge, const struct snapshot *snapshot,
                       struct snapshot_writer *writer, struct error *error)
{
    struct snapshot_calls calls = {0};
    bool ok = reading(merge, snapshot_calls_load(merge->source, snapshot, &calls, error)) &&
              call_writer_copy(snapshot_writer_calls(writer), &calls, error);
    snapshot_calls_free(&calls);
    return ok;
}

static bool copy_memory(struct merge *merge, int64_t snapshot_id, struct snapshot_writer *writer,
                        struct error *error)
{
    struct process_memory memory;
    bool ok = reading(merge, snapshot_memory(merge->source, snapshot_id, &memory, error));
    for (size_t i = 0; i < memory.owner_count; i++)
        memory.owners[i].class_id = map_class(merge, memory.owners[i].class_id);
    ok = ok && snapshot_writer_add_memory(writer, &memory, error);
    process_memory_clear(&memory);
    return ok;
}

static bool write_snapshot(struct merge *merge, struct snapshot *snapshot,
                           const struct class_stat *stats, size_t count, struct error *error)
{
    static const struct class_stat live_unknown = {0, UNMEASURED, UNMEASURED, 0, 0};
    struct snapshot_writer *writer;
    if (!snapshot_writer_begin(merge->target, merge->target_id, &writer, error))
        return false;
    if (!copy_memory(merge, snapshot->snapshot_id, writer, error) ||
        (snapshot->is_full && !(copy_objects(merge, snapshot, writer, error) &&
                                copy_calls(merge, snapshot, writer, error) &&
                                copy_live_samples(merge, snapshot, writer, error) &&
                                copy_roots(merge, snapshot->snapshot_id, writer, error)))) {
        snapshot_writer_abandon(writer);
        return false;
    }
    if (count == 0 && snapshot->object_count == UNMEASURED)
        return snapshot_writer_commit(writer, snapshot, &live_unknown, 1, error);
    return snapshot_writer_commit(writer, snapshot, stats, count, error);
}

static bool copy_snapshot(void *context, sqlite3_stmt *row, struct error *error)
{
    struct merge *merge = context;
    int64_t id = sqlite3_column_int64(row, 0);
    struct snapshot snapshot;
    struct class_stat *stats;
    size_t count;
    if (!reading(merge, snapshot_get(merge->source, id, &snapshot, error) &&
                            snapshot_class_stats(merge->source, id, &stats, &count, error)))
        return skip_damage(merge, error);
    for (size_t i = 0; i < count; i++)
        stats[i].class_id = map_class(merge, stats[i].class_id);
    bool ok = write_snapshot(merge, &snapshot, stats, count, error);
    free(stats);
    merge->totals->snapshots += ok;
    console_progress("merging", (uint64_t)merge->totals->snapshots, 0);
    return ok || skip_damage(merge, error);
}

static bool copy_contents(struct merge *merge, struct error *error)
{
    if (!copy_classes(merge, error))
        return false;
    for (const struct recording_table *table = recording_tables; table->name; table++)
        if ((merge->has_whole_recordings || !table->sealed_columns) &&
            !copy_table(merge, table, error) && !skip_damage(merge, error))
            return false;
    return store_each(merge->source,
                      "SELECT snapshot_id FROM snapshot_rows WHERE recording_id = ?1 ORDER BY 1",
                      VALUES(sql_integer(merge->source_id)), copy_snapshot, merge, error);
}

/* Tells two copies of a recording apart, when one was made before it ended. */
#define EXTENT                                                                                     \
    "((SELECT printf('%d %d %d', count(*), max(time_ns), total(total_bytes)) FROM snapshot_rows s" \
    "  WHERE s.recording_id = r.recording_id) || ' ' || coalesce(ended_by, ''))"

/* Without a process key, as in an import, only the same contents make the same recording. */
static bool check_repeat(struct merge *merge, const struct recording *recording, const char *extent,
                         bool *is_repeat, struct error *error)
{
    int64_t is_same;
    if (!store_number(merge->target,
                      "SELECT max(" EXTENT " = ?4) FROM recordings r"
                      " WHERE started_unix_ns = ?1 AND pid IS ?2 AND process_key IS ?3",
                      VALUES(sql_integer(recording->started_unix_ns), sql_figure(recording->pid),
                             sql_text(recording->process_key), sql_text(extent)),
                      &is_same, error))
        return false;
    *is_repeat = is_same == 1;
    if (is_same == 0 && recording->process_key)
        return error_set(error,
                         "recording %" PRId64 " of %s is already there, longer or shorter; merge"
                         " only its latest copy, into a new file",
                         merge->source_id, store_path(merge->source));
    return true;
}

static bool copy_recording(void *context, sqlite3_stmt *row, struct error *error)
{
    struct merge *merge = context;
    struct recording recording = {.pid = row_figure(row, 1),
                                  .process_key = row_text(row, 2),
                                  .started_unix_ns = sqlite3_column_int64(row, 3),
                                  .clock_origin_ns = row_figure(row, 4)};
    bool is_repeat;
    merge->source_id = sqlite3_column_int64(row, 0);
    if (!check_repeat(merge, &recording, row_text(row, 6), &is_repeat, error))
        return false;
    if (is_repeat) {
        merge->totals->repeated_recordings++;
        return true;
    }
    merge->totals->recordings++;
    return older_migrate(merge->target, error) &&
           recording_begin(merge->target, &recording, &merge->target_id, error) &&
           copy_contents(merge, error) &&
           recording_end(merge->target, merge->target_id, row_text(row, 5), error);
}

/* Their class ids, if they hold any, could not be mapped. */
static void warn_of_unknown_chunks(struct store *source)
{
    int64_t count;
    if (store_number(source, "SELECT count(*) FROM chunks WHERE kind >= ?1",
                     VALUES(sql_integer(CHUNK_KIND_COUNT)), &count, &(struct error){0}) &&
        count > 0)
        console_warn("left out data of %s that this heapdb does not know; keep that file",
                     store_path(source));
}

static bool copy_recordings(struct merge *merge, struct error *error)
{
    warn_of_unknown_chunks(merge->source);
    merge->has_whole_recordings = reading(merge, recording_verify_all(merge->source, error));
    if (!merge->has_whole_recordings && !skip_damage(merge, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(shifted_ids); i++)
        if (!store_number(merge->target, shifted_ids[i].highest, NO_VALUES, &merge->shifts[i],
                          error))
            return false;
    return store_each(merge->source,
                      "SELECT recording_id, pid, process_key, started_unix_ns, clock_origin_ns,"
                      " ended_by, " EXTENT " FROM recordings r ORDER BY recording_id",
                      NO_VALUES, copy_recording, merge, error);
}

bool store_merge(struct store *target, struct store *source, bool skips_damage,
                 struct merge_totals *totals, struct error *error)
{
    struct merge merge = {
        .target = target, .source = source, .skips_damage = skips_damage, .totals = totals};
    if (!store_begin(source, error))
        return false;
    bool ok =
        store_begin(target, error) && store_finish(target, copy_recordings(&merge, error), error);
    store_rollback(source);
    console_progress_end();
    free(merge.class_ids);
    return ok;
}
