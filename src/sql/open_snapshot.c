#include "sql/open_snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/query.h"

enum { MAX_OPEN = 128 };

struct pooled_snapshot {
    int64_t snapshot_id;
    bool is_in_file;
    struct open_snapshot *open; /* or NULL */
    uint64_t last_use;
};

static void close_snapshot(struct open_snapshot *snapshot)
{
    if (!snapshot)
        return;
    object_reader_close(snapshot->reader);
    class_catalog_free(snapshot->catalog);
    snapshot_calls_free(&snapshot->calls);
    inverse_free(&snapshot->inverse);
    map_free(&snapshot->first_class);
    free(snapshot->next_class);
    free(snapshot);
}

void snapshot_pool_free(struct snapshot_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++)
        close_snapshot(pool->items[i].open);
    free(pool->items);
}

static size_t count_below(const struct snapshot_pool *pool, int64_t snapshot_id)
{
    size_t low = 0, high = pool->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pool->items[middle].snapshot_id < snapshot_id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Ids are never used again, so a new snapshot comes after all that are known. */
static bool list_snapshot(void *context, sqlite3_stmt *row, struct error *error)
{
    struct snapshot_pool *pool = context;
    int64_t snapshot_id = sqlite3_column_int64(row, 0);
    size_t index = count_below(pool, snapshot_id);
    if (index == pool->count) {
        if (!array_reserve(&pool->items, &pool->capacity, pool->count + 1, error))
            return false;
        pool->items[pool->count++].snapshot_id = snapshot_id;
    }
    if (pool->items[index].snapshot_id != snapshot_id)
        return store_damaged(pool->store, "its snapshots are out of order", error);
    pool->items[index].is_in_file = true;
    return true;
}

static bool follow_the_file(struct snapshot_pool *pool, struct error *error)
{
    unsigned version = 0;
    sqlite3_file_control(store_db(pool->store), "main", SQLITE_FCNTL_DATA_VERSION, &version);
    if (pool->is_listed && version == pool->data_version)
        return true;
    for (size_t i = 0; i < pool->count; i++)
        pool->items[i].is_in_file = false;
    pool->data_version = version;
    pool->is_listed =
        store_each(pool->store, "SELECT snapshot_id FROM snapshot_rows WHERE is_full ORDER BY 1",
                   NO_VALUES, list_snapshot, pool, error);
    return pool->is_listed;
}

static void close_least_used(struct snapshot_pool *pool)
{
    struct pooled_snapshot *oldest = NULL;
    for (size_t i = 0; i < pool->count; i++) {
        struct pooled_snapshot *item = &pool->items[i];
        if (item->open && item->open->user_count == 0 &&
            (!oldest || item->last_use < oldest->last_use))
            oldest = item;
    }
    if (oldest) {
        close_snapshot(oldest->open);
        oldest->open = NULL;
        pool->open_count--;
    }
}

static bool open_item(struct snapshot_pool *pool, struct pooled_snapshot *item, struct error *error)
{
    if (pool->open_count >= MAX_OPEN)
        close_least_used(pool);
    struct open_snapshot *open = calloc(1, sizeof *open);
    if (!open)
        return error_no_memory(error);
    open->store = pool->store;
    if (!snapshot_get(pool->store, item->snapshot_id, &open->snapshot, error) ||
        !object_reader_open(pool->store, &open->snapshot, &open->reader, error) ||
        !class_catalog_load(pool->store, open->snapshot.recording_id, &open->catalog, error)) {
        close_snapshot(open);
        return false;
    }
    item->open = open;
    pool->open_count++;
    return true;
}

bool snapshot_pool_first(struct snapshot_pool *pool, int64_t first_id, int64_t last_id,
                         struct open_snapshot **snapshot, struct error *error)
{
    *snapshot = NULL;
    if (first_id > last_id)
        return true;
    if (!follow_the_file(pool, error))
        return false;
    size_t index = count_below(pool, first_id);
    while (index < pool->count && !pool->items[index].is_in_file)
        index++;
    if (index == pool->count || pool->items[index].snapshot_id > last_id)
        return true;
    struct pooled_snapshot *item = &pool->items[index];
    if (!item->open && !open_item(pool, item, error))
        return false;
    item->last_use = ++pool->clock;
    *snapshot = item->open;
    return true;
}

static bool index_class_names(struct open_snapshot *snapshot, struct error *error)
{
    uint32_t limit = class_catalog_limit(snapshot->catalog);
    uint32_t *next = calloc(limit, sizeof *next);
    if (!next)
        return error_no_memory(error);
    for (uint32_t id = limit; id-- > 1;) {
        const struct class_name *class = class_catalog_name(snapshot->catalog, id);
        if (!class)
            continue;
        int64_t *first =
            map_insert(&snapshot->first_class, class->name, strlen(class->name), error);
        if (!first) {
            map_free(&snapshot->first_class);
            snapshot->first_class = (struct map){0};
            free(next);
            return false;
        }
        next[id] = (uint32_t)*first;
        *first = id;
    }
    snapshot->next_class = next;
    return true;
}

bool open_snapshot_find_class(struct open_snapshot *snapshot, const char *name, uint32_t *class_id,
                              struct error *error)
{
    if (!snapshot->next_class && !index_class_names(snapshot, error))
        return false;
    const int64_t *first = map_find(&snapshot->first_class, name, strlen(name));
    *class_id = first ? (uint32_t)*first : 0;
    return true;
}
