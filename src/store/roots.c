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

static uint32_t root_checksum(int64_t object_id, int64_t kind, const char *name)
{
    return checksum_text(CHECKSUM_OF(0, object_id, kind), name);
}

bool root_insert(struct store *store, int64_t snapshot_id, const struct root *root,
                 uint32_t *checksum, struct error *error)
{
    const char *name = root->name ? root->name : "";
    int64_t kind = (size_t)root->kind < ROOT_KIND_COUNT ? root->kind : ROOT_OTHER;
    if (!store_run(store,
                   "INSERT OR IGNORE INTO root_rows (snapshot_id, object_id, kind, name)"
                   " VALUES (?1, ?2, ?3, ?4)",
                   VALUES(sql_integer(snapshot_id), sql_integer(root->object_id), sql_integer(kind),
                          sql_text(name)),
                   error))
        return false;
    if (sqlite3_changes(store->db))
        *checksum += root_checksum(root->object_id, kind, name);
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

static bool read_root(void *context, sqlite3_stmt *row, struct error *error)
{
    struct root_reading *reading = context;
    int64_t object_id = sqlite3_column_int64(row, 0), kind = row_figure(row, 1);
    const char *name = row_text(row, 2);
    if (!row_has_figures(row, 2) || object_id < 1 ||
        object_id > reading->snapshot->stored_object_count || kind < 0 || kind >= ROOT_KIND_COUNT ||
        !name || row_figure(row, 3) != reading->snapshot->snapshot_id)
        return snapshot_damaged(reading->store, reading->snapshot->snapshot_id, "roots", error);
    size_t size = strlen(name) + 1;
    if (!array_reserve(&reading->roots, &reading->capacity, reading->count + 1, error) ||
        !array_reserve(&reading->names, &reading->names_capacity, reading->names_size + size,
                       error))
        return false;
    reading->roots[reading->count++] =
        (struct root){.object_id = (uint32_t)object_id, .kind = (enum root_kind)kind};
    reading->kind_counts[kind]++;
    memcpy(reading->names + reading->names_size, name, size);
    reading->names_size += size;
    reading->checksum += root_checksum(object_id, kind, name);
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
              store_each(
                  store,
                  "SELECT object_id, kind, name, snapshot_id FROM root_rows WHERE snapshot_id = ?1",
                  VALUES(sql_integer(snapshot_id)), read_root, &reading, error) &&
              (reading.checksum == row.roots_checksum ||
               snapshot_damaged(store, snapshot_id, "roots", error)) &&
              pack_by_kind(&reading, roots, error);
    *count = ok ? reading.count : 0;
    free(reading.roots);
    free(reading.names);
    return ok;
}
