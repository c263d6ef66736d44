/* SELECT object_id, retained_bytes FROM retention WHERE snapshot_id = 1 AND dominator_id = 42; */
#include <stdlib.h>
#include <string.h>

#include "analysis/heap.h"
#include "base/array.h"
#include "sql/snapshot_table.h"

bool retention_register(struct store *store, struct error *error);

enum column { SNAPSHOT_ID, OBJECT_ID, DOMINATOR_ID, RETAINED_BYTES };

#define UNREACHED UINT32_MAX

/* The table's `inverse` goes by dominator. Its entries serve twice, to fit in one array. */
struct entry {
    uint64_t retained;  /* of the object with this id */
    uint32_t dominator; /* likewise; 0 at the top, or UNREACHED */
    uint32_t child;     /* at this place in the index */
};

struct position {
    struct id_range ids;         /* still to come, when going by id */
    struct entry_range children; /* still to come, when going by dominator */
    uint32_t object_id;
};

static bool copy_tree(const struct heap *heap, struct inverse *inverse, struct error *error)
{
    size_t limit = (size_t)heap->object_count + 1;
    if (!memory_require(limit * (sizeof(uint32_t) + sizeof(struct entry)), limit - 1, error))
        return false;
    uint32_t *starts = memory_array(limit + 1, sizeof *starts);
    struct entry *entries = memory_array(limit, sizeof *entries);
    if (!starts || !entries) {
        free(starts);
        free(entries);
        return error_no_memory(error);
    }
    memcpy(starts, heap->tree.first_child, (limit + 1) * sizeof *starts);
    for (uint32_t i = 0; i < limit; i++)
        entries[i] = (struct entry){.retained = heap_retained(heap, i),
                                    .dominator = heap_is_reached(heap, i) ? heap->tree.dominators[i]
                                                                          : UNREACHED,
                                    .child = heap->tree.children[i]};
    *inverse = (struct inverse){.starts = starts, .key_limit = limit, .entries = entries};
    return true;
}

static bool start(void *state, struct open_snapshot *snapshot, const struct lookup *lookup,
                  struct error *error)
{
    if (!snapshot->inverse.starts) {
        struct heap *heap;
        bool ok = heap_open(snapshot->store, &snapshot->snapshot, HEAP_DOMINATORS, &heap, error) &&
                  copy_tree(heap, &snapshot->inverse, error);
        heap_close(heap);
        if (!ok)
            return false;
    }
    struct position *position = state;
    position->ids = (struct id_range){1, 0};
    if (lookup->column != DOMINATOR_ID)
        position->ids = lookup_ids(lookup, snapshot);
    else if (lookup->low != 0)
        position->children = inverse_find(&snapshot->inverse, lookup->low);
    return true;
}

static bool advance(void *state, struct open_snapshot *snapshot, uint64_t *row_number,
                    struct error *error)
{
    (void)error;
    struct position *position = state;
    const struct entry *entries = snapshot->inverse.entries;
    do {
        if (position->ids.first <= position->ids.last)
            position->object_id = position->ids.first++;
        else if (position->children.next < position->children.end)
            position->object_id = entries[position->children.next++].child;
        else
            position->object_id = 0;
    } while (position->object_id && entries[position->object_id].dominator == UNREACHED);
    *row_number = position->object_id;
    return true;
}

static bool give_column(void *state, struct open_snapshot *snapshot, int column,
                        sqlite3_context *result, struct error *error)
{
    (void)error;
    const struct position *position = state;
    const struct entry *entries = snapshot->inverse.entries, *entry = &entries[position->object_id];
    if (column == OBJECT_ID)
        sqlite3_result_int64(result, position->object_id);
    else if (column == DOMINATOR_ID && entry->dominator)
        sqlite3_result_int64(result, entry->dominator);
    else if (column == RETAINED_BYTES)
        sqlite3_result_int64(result, (sqlite3_int64)entry->retained);
    return true;
}

bool retention_register(struct store *store, struct error *error)
{
    static const struct table_key keys[] = {
        {.column = OBJECT_ID, .type = KEY_RANGE, .rows = 1},
        {.column = DOMINATOR_ID, .type = KEY_ID, .rows = 3},
    };
    static const struct table_kind kind = {
        .name = "retention",
        .declaration = "CREATE TABLE x (snapshot_id INTEGER, object_id INTEGER,"
                       " dominator_id INTEGER, retained_bytes INTEGER)",
        .keys = keys,
        .key_count = COUNT_OF(keys),
        .position_size = sizeof(struct position),
        .start = start,
        .advance = advance,
        .column = give_column,
    };
    return snapshot_table_register(store, &kind, error);
}
