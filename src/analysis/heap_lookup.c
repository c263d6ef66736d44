/* Picking objects out of a heap. */
#include <string.h>

#include "analysis/heap.h"
#include "base/units.h"

uint64_t *heap_with_their_paths(const struct heap *heap, const uint64_t *wanted)
{
    uint64_t *needed = bits_new(heap->object_count);
    if (!needed)
        return NULL;
    memcpy(needed, wanted, bits_size(heap->object_count));
    path_tree_mark_paths(heap->paths.parents, heap->object_count, needed);
    return needed;
}

uint64_t *heap_charged_to(const struct heap *heap, enum root_kind kind)
{
    uint64_t *charged = bits_new(heap->object_count);
    for (uint32_t i = 0; charged && i < heap->totals->reached_count; i++) {
        uint32_t id = heap->paths.order[i], parent = heap->paths.parents[id];
        if (parent ? bits_get(charged, parent) : heap->roots[heap->paths.via[id]].kind == kind)
            bits_set(charged, id);
    }
    return charged;
}

bool heap_find_object(const struct heap *heap, const char *text, uint32_t *id, struct error *error)
{
    long long snapshot_id = heap->snapshot.snapshot_id;
    if (strncmp(text, "id:", 3) == 0) {
        int64_t number;
        if (!units_parse_count(text + 3, &number, error))
            return false;
        *id = (uint32_t)number;
        return (number >= 1 && number <= heap->object_count) ||
               error_set(error, "snapshot %lld has no object %s; its ids run from 1 to %u",
                         snapshot_id, text, heap->object_count);
    }
    uint64_t address;
    if (!units_parse_address(text, &address, error) ||
        !object_reader_find(heap->reader, address, id, error))
        return false;
    return *id != 0 || error_set(error,
                                 "snapshot %lld has no object at %s; objects move, so take the "
                                 "address from retained, paths or sql on this same snapshot",
                                 snapshot_id, text);
}

bool heap_string_of(const struct heap *heap, uint32_t id, struct string_value *string,
                    struct error *error)
{
    return object_reader_string_of(heap->reader, id, string, error);
}

bool heap_load_calls(const struct heap *heap, struct error *error)
{
    return snapshot_calls_load(heap->store, &heap->snapshot, heap->calls, error);
}

bool heap_method_of(const struct heap *heap, uint32_t id, const char **method, struct error *error)
{
    *method = NULL;
    if (!class_is_delegate(class_catalog_layout(heap->catalog, heap->class_ids[id])))
        return true;
    if (!heap_load_calls(heap, error))
        return false;
    *method = snapshot_calls_method(heap->calls, snapshot_calls_note(heap->calls, id));
    return true;
}
