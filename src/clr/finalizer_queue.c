#include "clr/finalizer_queue.h"

#include "clr/regions.h"

/* A queue is one array in parts: first, by generation, the objects that have a finalizer and were
 * not found dead; then those that wait for a critical finalizer, and for a plain one. */
enum { GENERATION_PARTS = 5, PART_COUNT = 7 };

static bool visit_queue(const struct clr *clr, uintptr_t queue, struct gc_bounds bounds,
                        clr_queued_visitor *visit, void *context)
{
    uintptr_t ends[PART_COUNT];
    if (!clr_read(clr, queue + clr_value(clr, CLR_QUEUE_PART_ENDS), ends, sizeof ends))
        return false;
    for (size_t part = 0; part < PART_COUNT; part++)
        if (!may_be_address(ends[part]) || (part > 0 && ends[part] < ends[part - 1]))
            return false;
    uintptr_t start = ends[GENERATION_PARTS - 1], size = ends[PART_COUNT - 1] - start;
    const uintptr_t *objects = size ? clr_view(clr, start, size) : NULL;
    for (size_t i = 0; i < size / sizeof *objects; i++)
        if (!objects || !gc_bounds_contain(bounds, objects[i]) || !visit(context, objects[i]))
            return false;
    return true;
}

bool clr_finalizer_queue_visit(const struct clr *clr, struct gc_bounds bounds,
                               clr_queued_visitor *visit, void *context)
{
    /* A GC that gives up a heap moves its queue to those that remain. */
    size_t heap_count = clr_heap_count(clr);
    for (size_t i = 0; i < heap_count; i++) {
        uintptr_t heap = 0;
        if (!clr_heap_find(clr, i, &heap) ||
            !visit_queue(clr, clr_member(clr, heap, CLR_HEAP_FINALIZER_QUEUE), bounds, visit,
                         context))
            return false;
    }
    return heap_count > 0;
}
