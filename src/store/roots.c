#include <stdlib.h>

#include "base/array.h"
#include "store/checksum.h"
#include "store/internal.h"

const char *root_kind_name(enum root_kind kind)
{
    static const char *const names[ROOT_KIND_COUNT] = {
        "static", "thread static", "strong", "pinned", "finalizer queue", "stack", "other"};
    return names[(size_t)kind < ROOT_KIND_COUNT ? kind : ROOT_OTHER];
}

static uint32_t root_checksum(int64_t object_id, int64_t kind, const char *name,
                              bool is_conservative)
{
    return checksum_text(CHECKSUM_OF(is_conservative, object_id, kind), name);
}

bool root_insert(struct store *store, int64_t snapshot_id, const struct root *root,
                 uint32_t *checksum, struct error *error)
{
    const char *name = root->name ? root->name : "";
    int64_t id = root->object_id;
    int64_t kind = (size_t)root->kind < ROOT_KIND_COUNT ? root->kind : ROOT_OTHER;
    if (!store_run(store,
                   "INSERT OR IGNORE INTO root_rows (snapshot_id, object_id, kind, name,"
                   " is_conservative) VALUES (?1, ?2, ?3, ?4, ?5)",
                   VALUES(sql_integer(snapshot_id), sql_integer(id), sql_integer(kind),
                          sql_text(name), sql_integer(root->is_conservative)),
                   error))
        return false;
    if (sqlite3_changes(store->db)) {
        *checksum += root_checksum(id, kind, name, root->is_conservative);
        return true;
    }
    if (root->is_conservative)
        return true;
    if (!store_run(
            store,
            "UPDATE root_rows SET is_conservative = 0 WHERE snapshot_id = ?1"
            " AND object_id = ?2 AND kind = ?3 AND name = ?4 AND is_conservative",
            VALUES(sql_integer(snapshot_id), sql_integer(id), sql_integer(kind), sql_text(name)),
            error))
        return false;
    if (sqlite3_changes(store->db))
        *checksum += root_checksum(id, kind, name, false) - root_checksum(id, kind, name, true);
    return true;
}

struct root_reading {
    struct store *store;
    const struct snapshot *snapshot;
    struct root *roots;
    size_t count, capacity;
    size_t kind_counts[ROOT_KIND_COUNT];
    char *names; /* one after another, each with its NUL */
    size_t names_size, names_capacity;
    uint32_t checksum;
};

enum { SNAPSHOT_ID, OBJECT_ID, KIND, NAME, IS_CONSERVATIVE }; /* the columns of `root_rows` */

/* An older file lacks the column where its host forbids temporary views. */
static int64_t read_mark(sqlite3_stmt *row)
{
    if (sqlite3_column_count(row) <= IS_CONSERVATIVE)
        return 0;
    return sqlite3_column_type(row, IS_CONSERVATIVE) == SQLITE_INTEGER
               ? sqlite3_column_int64(row, IS_CONSERVATIVE)
               : -1;
}

static bool read_root(void *context, sqlite3_stmt *row, struct error *error)
{
    struct root_reading *reading = context;
    int64_t object_id = sqlite3_column_int64(row, OBJECT_ID), kind = row_figure(row, KIND);
    const char *name = row_text(row, NAME);
    int64_t is_conservative = read_mark(row);
    if (!row_has_figures(row, NAME) || object_id < 1 ||
        object_id > reading->snapshot->stored_object_count || kind < 0 || kind >= ROOT_KIND_COUNT ||
        !name || row_figure(row, SNAPSHOT_ID) != reading->snapshot->snapshot_id ||
        (uint64_t)is_conservative > 1)
        return snapshot_damaged(reading->store, reading->snapshot->snapshot_id, "roots", error);
    size_t size = strlen(name) + 1;
    if (!array_reserve(&reading->roots, &reading->capacity, reading->count + 1, error) ||
        !array_reserve(&reading->names, &reading->names_capacity, reading->names_size + size,
                       error))
        return false;
    reading->roots[reading->count++] = (struct root){.object_id = (uint32_t)object_id,
                                                     .kind = (enum root_kind)kind,
                                                     .is_conservative = is_conservative};
    reading->kind_counts[kind]++;
    memcpy(reading->names + reading->names_size, name, size);
    reading->names_size += size;
    reading->checksum += root_checksum(object_id, kind, name, is_conservative);
    return true;
}

static bool pack_by_kind(const struct root_reading *reading, struct root **roots,
                         struct error *error)
{
    if (!(*roots = malloc(reading->count * sizeof **roots + reading->names_size + 1)))
        return error_no_memory(error);
    char *name = (char *)(*roots + reading->count);
    if (reading->count > 0)
        memcpy(name, reading->names, reading->names_size);
    size_t next[ROOT_KIND_COUNT] = {0};
    for (size_t kind = 1; kind < ROOT_KIND_COUNT; kind++)
        next[kind] = next[kind - 1] + reading->kind_counts[kind - 1];
    for (size_t i = 0; i < reading->count; i++) {
        struct root root = reading->roots[i];
        root.name = *name ? name : NULL;
        name += strlen(name) + 1;
        (*roots)[next[root.kind]++] = root;
    }
    return true;
}

bool snapshot_roots(struct store *store, int64_t snapshot_id, struct root **roots, size_t *count,
                    struct error *error)
{
    struct snapshot_row row;
    struct root_reading reading = {.store = store, .snapshot = &row.snapshot};
    *roots = NULL;
    bool ok = snapshot_row_get(store, snapshot_id, &row, error) &&
              store_each(store, "SELECT * FROM root_rows WHERE snapshot_id = ?1",
                         VALUES(sql_integer(snapshot_id)), read_root, &reading, error) &&
              (reading.checksum == row.roots_checksum ||
               snapshot_damaged(store, snapshot_id, "roots", error)) &&
              pack_by_kind(&reading, roots, error);
    *count = ok ? reading.count : 0;
    free(reading.roots);
    free(reading.names);
    return ok;
}
