/* Objects that no root would reach if every event handler let go of its target. */
#include <stdlib.h>
#include <string.h>

#include "analysis/waste_search.h"

struct delegate_class {
    int32_t target_slot; /* 0 for a class that is no delegate */
    bool is_handler, is_action;
};

static int32_t slot_named(const struct class_layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->field_count; i++)
        if (strcmp(layout->fields[i].name, name) == 0)
            return (int32_t)(layout->fields[i].offset / 8);
    return 0;
}

/* Any class may have a `_target`, so the field for further subscribers must be there too. */
static int32_t target_slot_of(const struct class_layout *layout)
{
    if (slot_named(layout, "_invocationList") || slot_named(layout, "_helperObject"))
        return slot_named(layout, "_target");
    return slot_named(layout, "delegates") ? slot_named(layout, "m_target") : 0;
}

static bool find_delegates(const struct heap *heap, struct delegate_class *classes)
{
    bool has_layouts = false;
    for (uint32_t id = 1; id < class_catalog_limit(heap->catalog); id++) {
        const struct class_layout *layout = class_catalog_layout(heap->catalog, id);
        if (!layout)
            continue;
        const char *name = heap_class_name(heap, id), *handler = strstr(name, "Handler");
        classes[id] = (struct delegate_class){
            .target_slot = target_slot_of(layout),
            .is_handler = handler && (size_t)(handler - name) < strcspn(name, "<"),
            .is_action = strncmp(name, "System.Action", strlen("System.Action")) == 0};
        has_layouts = true;
    }
    return has_layouts;
}

/* The heap does not say which fields are events. These delegates most likely serve one: a handler
 * by its name, one of several in a list, or an Action that is no lambda. */
static bool is_subscription(const struct heap *heap, const struct delegate_class *classes,
                            uint32_t id, uint32_t target)
{
    const struct delegate_class *class = &classes[heap->class_ids[id]];
    uint32_t list = heap->paths.parents[id], owner = heap->paths.parents[list];
    return class->is_handler ||
           (owner && heap->class_ids[owner] == heap->class_ids[id] &&
            class_is_array(heap_class_of(heap, list))) ||
           (class->is_action && !strstr(heap_class_of(heap, target), "+<"));
}

static void reach_without_handlers(const struct waste_search *search,
                                   const struct delegate_class *classes, uint32_t *queue,
                                   uint64_t *seen)
{
    const struct heap *heap = search->heap;
    const struct graph *graph = &search->graph;
    uint32_t queued = 0;
    for (size_t i = 0; i < heap->root_count; i++) {
        if (!bits_get(seen, heap->roots[i].object_id))
            queue[queued++] = heap->roots[i].object_id;
        bits_set(seen, heap->roots[i].object_id);
    }
    for (uint32_t done = 0; done < queued; done++) {
        uint32_t id = queue[done];
        int32_t target_slot = classes[heap->class_ids[id]].target_slot;
        for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++) {
            uint32_t to = graph->targets[ref];
            if (bits_get(seen, to) || (target_slot && graph->slots[ref] == target_slot &&
                                       is_subscription(heap, classes, id, to)))
                continue;
            bits_set(seen, to);
            queue[queued++] = to;
        }
    }
}

bool waste_find_event_handlers(struct waste_search *search)
{
    const struct heap *heap = search->heap;
    struct delegate_class *classes =
        memory_array(class_catalog_limit(heap->catalog), sizeof *classes);
    uint32_t *queue = memory_array(heap->object_count, sizeof *queue);
    uint64_t *marked = bits_new(heap->object_count);
    bool ok = (classes && queue && marked) || error_no_memory(search->error);
    if (ok && !find_delegates(heap, classes)) {
        search->list->unknown = "the snapshot has no field names";
    } else if (ok) {
        reach_without_handlers(search, classes, queue, marked);
        for (size_t word = 0; word < bits_size(heap->object_count) / sizeof *marked; word++)
            marked[word] ^= heap->paths.reached[word];
        ok = waste_charge_regions(search, marked);
    }
    free(classes);
    free(queue);
    free(marked);
    return ok;
}
