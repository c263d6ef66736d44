#include "store/snapshot.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/array.h"
#include "store/checksum.h"
#include "store/internal.h"

enum column_type { INTEGER, FIGURE, FLAG, TEXT, BLOB };

struct column {
    const char *name;
    enum column_type type;
    size_t offset, size; /* in a `struct snapshot_row` */
};

#define COLUMN(kind, column, member)                                                               \
    {                                                                                              \
        .name = #column, .type = (kind), .offset = offsetof(struct snapshot_row, member),          \
        .size = sizeof((struct snapshot_row *)0)->member                                           \
    }
#define SUMMARY(kind, column) COLUMN(kind, column, snapshot.column)
#define PROCESS(kind, column) COLUMN(kind, column, figures.column)

/* The columns of format 1 come first, in the order of `snapshot_rows`, and never change. There,
 * `checksum` follows them. */
static const struct column columns[] = {
    SUMMARY(INTEGER, snapshot_id),
    SUMMARY(INTEGER, recording_id),
    SUMMARY(TEXT, label),
    SUMMARY(INTEGER, time_ns),
    SUMMARY(TEXT, trigger),
    SUMMARY(FLAG, is_full),
    SUMMARY(FLAG, after_full_gc),
    SUMMARY(FLAG, has_all_roots),
    SUMMARY(FIGURE, gc_generation),
    SUMMARY(FIGURE, pause_ns),
    SUMMARY(FIGURE, object_count),
    SUMMARY(FIGURE, total_bytes),
    SUMMARY(FIGURE, working_set_bytes),
    SUMMARY(TEXT, method),
    SUMMARY(FIGURE, gc_number),
    SUMMARY(FIGURE, freed_count),
    SUMMARY(FIGURE, freed_bytes),
    SUMMARY(FIGURE, free_bytes),
    SUMMARY(FIGURE, gc_resident_bytes),
    SUMMARY(FIGURE, stored_object_count),
    SUMMARY(FIGURE, ref_count),
    SUMMARY(FLAG, has_strings),
    SUMMARY(FLAG, has_freed),
    SUMMARY(FLAG, is_background_gc),
    SUMMARY(FLAG, is_estimate),
    SUMMARY(TEXT, note),
    SUMMARY(BLOB, uuid),
    COLUMN(INTEGER, census_checksum, census_checksum),
    COLUMN(INTEGER, roots_checksum, roots_checksum),
    COLUMN(INTEGER, chunks_checksum, chunks_checksum),
    /* Format 2 */
    SUMMARY(FIGURE, gc_limit_bytes),
    SUMMARY(FIGURE, memory_limit_bytes),
    SUMMARY(FIGURE, live_sample_count),
    COLUMN(FIGURE, live_samples_checksum, live_samples_checksum),
    SUMMARY(FLAG, has_values),
    SUMMARY(FLAG, has_parts),
    COLUMN(FIGURE, memory_checksum, memory_checksum),
    PROCESS(FIGURE, thread_count),
    PROCESS(FIGURE, assembly_count),
    PROCESS(FIGURE, handle_count),
    PROCESS(FIGURE, fd_count),
    PROCESS(FIGURE, dynamic_assembly_count),
    PROCESS(FIGURE, dynamic_method_count),
    PROCESS(FIGURE, container_bytes),
    PROCESS(FIGURE, container_anonymous_bytes),
    PROCESS(FIGURE, container_file_bytes),
    PROCESS(FIGURE, container_shared_bytes),
    PROCESS(TEXT, malloc_note),
};

enum { FORMAT_1_COUNT = 30, COLUMN_COUNT = COUNT_OF(columns) };

struct snapshot_row snapshot_row_blank(void)
{
    struct snapshot_row row = {0};
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (columns[i].type == FIGURE)
            *(int64_t *)((char *)&row + columns[i].offset) = UNMEASURED;
    return row;
}

bool snapshot_lacks_objects(const struct snapshot *snapshot)
{
    static const char any[] = SNAPSHOT_INCOMPLETE;
    static const char roots[] = SNAPSHOT_INCOMPLETE SNAPSHOT_LACKS_ROOTS;
    return strncmp(snapshot->note, any, strlen(any)) == 0 &&
           strncmp(snapshot->note, roots, strlen(roots)) != 0;
}

struct snapshot snapshot_blank(void)
{
    return snapshot_row_blank().snapshot;
}

static struct sql_value value_of(const struct snapshot_row *row, const struct column *column)
{
    const char *member = (const char *)row + column->offset;
    switch (column->type) {
    case INTEGER:
        return sql_integer(*(const int64_t *)member);
    case FIGURE:
        return sql_figure(*(const int64_t *)member < 0 ? UNMEASURED : *(const int64_t *)member);
    case FLAG:
        return sql_integer(*(const bool *)member);
    case TEXT:
        return sql_text(*member ? member : NULL);
    default:
        return sql_blob(member, column->size);
    }
}

/* A later column counts by its name, and only when it is set. So a row has the same checksum before
 * and after a migration. */
static uint32_t add_later_column(uint32_t checksum, const struct snapshot_row *row,
                                 const struct column *column)
{
    struct sql_value value = value_of(row, column);
    if (value.type == SQLITE_NULL || (column->type == FLAG && !value.number))
        return checksum;
    checksum = checksum_text(checksum, column->name);
    return column->type == TEXT ? checksum_text(checksum, value.bytes)
                                : CHECKSUM_OF(checksum, value.number);
}

/* The label and the note are left out, so that a user may change them. */
static uint32_t row_checksum(const struct snapshot_row *row)
{
    const struct snapshot *snapshot = &row->snapshot;
    int64_t numbers[FORMAT_1_COUNT];
    for (size_t i = 0; i < FORMAT_1_COUNT; i++)
        numbers[i] = value_of(row, &columns[i]).number;
    uint32_t seed = (uint32_t)XXH3_64bits(snapshot->uuid, sizeof snapshot->uuid);
    seed = checksum_text(checksum_text(seed, snapshot->trigger), snapshot->method);
    uint32_t checksum = (uint32_t)XXH3_64bits_withSeed(numbers, sizeof numbers, seed);
    for (size_t i = FORMAT_1_COUNT; i < COLUMN_COUNT; i++)
        checksum = add_later_column(checksum, row, &columns[i]);
    return checksum;
}

bool snapshot_row_insert(struct store *store, const struct snapshot_row *row, struct error *error)
{
    const char *names[COLUMN_COUNT + 1] = {[COLUMN_COUNT] = "checksum"};
    struct sql_value values[COLUMN_COUNT + 1] = {[COLUMN_COUNT] = sql_integer(row_checksum(row))};
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        names[i] = columns[i].name;
        values[i] = value_of(row, &columns[i]);
    }
    if (!store->snapshot_insert &&
        !(store->snapshot_insert = store_insert_sql("snapshot_rows", names, COUNT_OF(names))))
        return error_no_memory(error);
    return store_run(store, store->snapshot_insert, (struct sql_values){values, COUNT_OF(values)},
                     error);
}

/* -1 when the file is too old to have the column. */
static int find_column(sqlite3_stmt *source, int index)
{
    if (index < FORMAT_1_COUNT)
        return index;
    /* Its place in a file of the newest format, whose `checksum` comes before it. */
    if (index + 1 < sqlite3_column_count(source) &&
        strcmp(sqlite3_column_name(source, index + 1), columns[index].name) == 0)
        return index + 1;
    for (int position = FORMAT_1_COUNT + 1; position < sqlite3_column_count(source); position++)
        if (sqlite3_stricmp(sqlite3_column_name(source, position), columns[index].name) == 0)
            return position;
    return -1;
}

/* False for a value that no writer stores. */
static bool read_column(sqlite3_stmt *source, int index, struct snapshot_row *row)
{
    const struct column *column = &columns[index];
    int position = find_column(source, index);
    if (position < 0)
        return true;
    char *member = (char *)row + column->offset;
    int type = sqlite3_column_type(source, position);
    if (column->type == TEXT || column->type == BLOB) {
        const void *bytes = sqlite3_column_blob(source, position);
        size_t size = (size_t)sqlite3_column_bytes(source, position);
        size_t capacity = column->size - (column->type == TEXT);
        if (bytes)
            memcpy(member, bytes, size < capacity ? size : capacity);
        return true;
    }
    int64_t number = type == SQLITE_NULL ? UNMEASURED : sqlite3_column_int64(source, position);
    if (column->type == FLAG)
        *(bool *)member = number != 0;
    else
        *(int64_t *)member = number;
    if (type == SQLITE_NULL)
        return column->type == FIGURE;
    return type == SQLITE_INTEGER && (column->type == INTEGER || number >= 0);
}

struct row_reading {
    struct store *store;
    snapshot_row_visitor *visit;
    void *context;
};

static bool read_row(void *context, sqlite3_stmt *source, struct error *error)
{
    const struct row_reading *reading = context;
    struct snapshot_row row = snapshot_row_blank();
    bool is_valid = true;
    for (int i = 0; i < COLUMN_COUNT; i++)
        is_valid &= read_column(source, i, &row);
    if (!is_valid || row_checksum(&row) != sqlite3_column_int64(source, FORMAT_1_COUNT))
        return store_damaged(reading->store, "a snapshot's summary fails its checksum", error);
    return reading->visit(reading->context, &row, error);
}

bool snapshot_row_each(struct store *store, snapshot_row_visitor *visit, void *context,
                       struct error *error)
{
    return store_each(store, "SELECT * FROM main.snapshot_rows ORDER BY snapshot_id", NO_VALUES,
                      read_row, &(struct row_reading){store, visit, context}, error);
}

static bool copy_row(void *copy, const struct snapshot_row *row, struct error *error)
{
    (void)error;
    *(struct snapshot_row *)copy = *row;
    return true;
}

bool snapshot_row_get(struct store *store, int64_t snapshot_id, struct snapshot_row *row,
                      struct error *error)
{
    *row = (struct snapshot_row){0};
    if (!store_each(store, "SELECT * FROM main.snapshot_rows WHERE snapshot_id = ?1",
                    VALUES(sql_integer(snapshot_id)), read_row,
                    &(struct row_reading){store, copy_row, row}, error))
        return false;
    if (row->snapshot.snapshot_id == 0)
        return error_set(error, "%s has no snapshot %" PRId64 "; 'heapdb list' shows those it has",
                         store->path, snapshot_id);
    return true;
}

bool snapshot_damaged(struct store *store, int64_t snapshot_id, const char *part,
                      struct error *error)
{
    struct snapshot_row row;
    if (!snapshot_row_get(store, snapshot_id, &row, error))
        return false;
    char what[128];
    snprintf(what, sizeof what, "the %s of snapshot %" PRId64 " fail their checks", part,
             snapshot_id);
    return store_damaged(store, what, error);
}

bool snapshot_get(struct store *store, int64_t snapshot_id, struct snapshot *snapshot,
                  struct error *error)
{
    struct snapshot_row row;
    if (!snapshot_row_get(store, snapshot_id, &row, error))
        return false;
    *snapshot = row.snapshot;
    return true;
}

struct snapshot_array {
    struct snapshot *items;
    size_t count, capacity;
};

static bool append_snapshot(void *context, const struct snapshot_row *row, struct error *error)
{
    struct snapshot_array *array = context;
    if (!array_reserve(&array->items, &array->capacity, array->count + 1, error))
        return false;
    array->items[array->count++] = row->snapshot;
    return true;
}

bool snapshot_list(struct store *store, struct snapshot **snapshots, size_t *count,
                   struct error *error)
{
    struct snapshot_array array = {0};
    bool ok = snapshot_row_each(store, append_snapshot, &array, error);
    if (!ok)
        free(array.items);
    *snapshots = ok ? array.items : NULL;
    *count = ok ? array.count : 0;
    return ok;
}

bool snapshot_delete_range(struct store *store, int64_t recording_id, int64_t first_id,
                           int64_t last_id, struct error *error)
{
    if (!store_begin(store, error))
        return false;
    bool ok =
        store_run(store,
                  "DELETE FROM snapshot_rows"
                  " WHERE recording_id = ?1 AND snapshot_id BETWEEN ?2 AND ?3",
                  VALUES(sql_integer(recording_id), sql_integer(first_id), sql_integer(last_id)),
                  error) &&
        census_prune(store, recording_id, first_id, error);
    return store_finish(store, ok, error);
}

bool snapshot_delete(struct store *store, int64_t snapshot_id, struct error *error)
{
    struct snapshot snapshot;
    return snapshot_get(store, snapshot_id, &snapshot, error) &&
           snapshot_delete_range(store, snapshot.recording_id, snapshot_id, snapshot_id, error);
}

const char *heap_space_name(enum heap_space space)
{
    static const char *const names[] = {"small", "large", "pinned", "frozen"};
    return (size_t)space < COUNT_OF(names) ? names[space] : NULL;
}
