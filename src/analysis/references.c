#include "analysis/references.h"

#include <string.h>
#include <strings.h>

#include "base/array.h"

bool references_each(const struct heap *heap, uint32_t id,
                     bool (*visit)(void *context, const struct ref *ref), void *context,
                     struct error *error)
{
    for (size_t index = object_reader_ref_chunk_of(heap->reader, id);; index++) {
        struct ref_chunk chunk;
        if (!object_reader_refs(heap->reader, index, &chunk, error))
            return false;
        for (uint32_t i = 0; i < chunk.count; i++)
            if (chunk.refs[i].from_id == id && !visit(context, &chunk.refs[i]))
                return false;
        if (chunk.count == 0 || chunk.refs[chunk.count - 1].from_id > id)
            return true;
    }
}

/* These keep each item in one element of one array, and clear it when the item goes. */
static bool is_in_one_array(const char *class)
{
    static const char prefix[] = "System.Collections.Generic.";
    static const char *const names[] = {"List<", "Queue<", "Stack<", "HashSet<", "Dictionary<"};
    if (strcmp(class, "System.Collections.ArrayList") == 0)
        return true;
    if (strncmp(class, prefix, strlen(prefix)) != 0 || class[strlen(class) - 1] != '>')
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncmp(class + strlen(prefix), names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

struct counter {
    const struct heap *heap;
    uint32_t array_id;
    int32_t slot; /* where an item is, as `heap_slot_in_any_element` gives it */
    uint64_t count;
};

static bool note_array(void *context, const struct ref *ref)
{
    static const char *const fields[] = {"_items", "_array", "_entries", "entries", "_slots"};
    struct counter *counter = context;
    struct label field = heap_field_label(counter->heap, ref->from_id, ref->slot, FIELD_EXACT);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (strcmp(field.text, fields[i]) == 0)
            counter->array_id = ref->to_id;
    return true;
}

static bool count_item(void *context, const struct ref *ref)
{
    struct counter *counter = context;
    counter->count +=
        heap_slot_in_any_element(counter->heap, ref->from_id, (int32_t)ref->slot) == counter->slot;
    return true;
}

/* The element itself if it is a reference; in a hash table's entry, its key or else its value. */
static int32_t slot_of_item(const struct class_layout *layout, bool is_hash_table)
{
    int32_t slot = SLOT_UNKNOWN;
    if (!layout || layout->element_size == 0)
        return slot;
    if (!is_hash_table)
        return layout->element_size == 8 ? (int32_t)(layout->array_start / 8) : slot;
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct class_field *field = &layout->fields[i];
        if (strcasecmp(field->name, "key") == 0 ||
            (slot == SLOT_UNKNOWN && strcasecmp(field->name, "value") == 0))
            slot = (int32_t)((layout->array_start + field->offset) / 8);
    }
    return slot;
}

static bool count_items(const struct heap *heap, uint32_t id, uint64_t *count, struct error *error)
{
    const char *class = heap_class_of(heap, id);
    struct counter counter = {.heap = heap, .array_id = class_is_array(class) ? id : 0};
    *count = 0;
    if (is_in_one_array(class) && !references_each(heap, id, note_array, &counter, error))
        return false;
    if (!counter.array_id || heap->snapshot.is_estimate)
        return true;
    const char *array = heap_class_of(heap, counter.array_id);
    bool is_hash_table =
        counter.array_id != id && (strstr(array, ">+Entry[]") || strstr(array, ">+Slot[]"));
    counter.slot = slot_of_item(
        class_catalog_layout(heap->catalog, heap->class_ids[counter.array_id]), is_hash_table);
    bool ok = counter.slot == SLOT_UNKNOWN ||
              references_each(heap, counter.array_id, count_item, &counter, error);
    *count = counter.count;
    return ok;
}

/* Thousands of paths may lead through one huge collection, so each is read only once. */
bool references_count_items(const struct heap *heap, uint32_t id, uint64_t *count,
                            struct error *error)
{
    int64_t *known = map_find(heap->item_counts, &id, sizeof id);
    if (!known) {
        if (!count_items(heap, id, count, error) ||
            !(known = map_insert(heap->item_counts, &id, sizeof id, error)))
            return false;
        *known = (int64_t)*count;
    }
    *count = (uint64_t)*known;
    return true;
}
