#include "agent/coreclr/snapshot/range_walk.h"

#include "agent/coreclr/snapshot/calls.h"
#include "agent/coreclr/snapshot/known_classes.h"
#include "agent/coreclr/snapshot/object_values.h"
#include "agent/coreclr/snapshot/walkers.h"
#include "clr/object_ranges.h"

/* One thread's way through the ranges. */
struct route {
    struct heap_walk *heap;
    uint32_t taken; /* of the ranges, where it has them to itself */
};

static bool has_company(const struct heap_walk *heap)
{
    return heap->walkers && !heap->may_be_child;
}

static const struct generation_range *next_range(struct route *route)
{
    struct heap_walk *heap = route->heap;
    if (has_company(heap))
        return walkers_take(heap);
    return route->taken < heap->range_count ? &heap->ranges[route->taken++] : NULL;
}

static bool has_class(struct heap_walk *heap, uintptr_t object)
{
    uintptr_t word = word_at(object);
    if (!heap->class_checker)
        return object_class(object);
    return (may_be_address(word) && known_class_is(known_class_entry(heap->known, word), word)) ||
           clr_is_object_class(heap->class_checker, word);
}

static bool is_object(struct heap_walk *heap, uintptr_t object, uintptr_t end)
{
    return end - object >= MIN_OBJECT_SIZE && has_class(heap, object) &&
           object_size(object, object_class(object)) <= end - object;
}

/* Returns where the next object starts. */
static __attribute__((noinline)) uintptr_t step_slowly(struct heap_walk *heap, uintptr_t object,
                                                       uintptr_t end)
{
    uintptr_t admitted = has_company(heap) ? walkers_admit(heap, object, end) : object;
    if (admitted != object)
        return admitted;
    const struct method_table *class = object_class(object);
    if (heap->is_lost || !is_object(heap, object, end))
        return CENSUS_STOPPED;
    if (!class_is_free_space(class))
        return heap_walk_visit(heap, object) ? heap->walk->next_address : CENSUS_STOPPED;
    uint64_t size = object_stride(object_size(object, class));
    heap->known->free_bytes += size;
    known_classes_learn(heap->known, class, 0);
    return walk_tick(heap->walk) ? object + size : CENSUS_STOPPED;
}

/* --- A census --- */

static bool take_range(void *context, struct span *span)
{
    struct route *route = context;
    struct heap_walk *heap = route->heap;
    const struct generation_range *range = next_range(route);
    if (!range)
        return false;
    *span = (struct span){range->start, range->start + range->size};
    /* A look at the clock before each whole region, but not for each of many short stretches. */
    walk_skip_ahead(heap->walk, (uint32_t)(range->size < UINT32_MAX ? range->size : UINT32_MAX) /
                                    MIN_OBJECT_SIZE);
    return walk_tick(heap->walk);
}

/* A census reads nothing of an object but its start, so it need not know where the range ends. */
static uintptr_t count_slowly(void *route, uintptr_t object)
{
    return step_slowly(((struct route *)route)->heap, object, UINTPTR_MAX);
}

static bool count_ranges(struct heap_walk *heap)
{
    struct route route = {.heap = heap};
    return census_count(&heap->known->census,
                        &(struct census_guide){&route, take_range, count_slowly});
}

/* --- A full snapshot --- */

/* The pause is this loop's time. It calls nothing, so all that it needs stays in registers.
 * Returns the first object that it has not written. */
static inline __attribute__((always_inline)) uintptr_t
write_usual(struct heap_walk *heap, uintptr_t object, uintptr_t end, bool has_values)
{
    struct walk *walk = heap->walk;
    struct known_classes *known = heap->known;
    uint8_t *at = walk_room_for_usual(walk, object);
    for (const uint8_t *limit = walk_usual_limit(walk); object < end && at <= limit;) {
        uintptr_t class = word_at(object);
        struct known_class *entry = known_class_entry(known, class);
        prefetch_objects_after(object);
        if (unlikely(!known_class_serves(entry, class)))
            break;
        uintptr_t next = has_values ? known_class_write_with_values(entry, object, end, &at, limit)
                                    : known_class_write(entry, object, end, &at, limit);
        if (unlikely(next == object))
            break;
        object = next;
    }
    walk_end_usual(walk, at, object);
    return object;
}

static __attribute__((noinline)) uintptr_t write_usual_objects(struct heap_walk *heap,
                                                               uintptr_t object, uintptr_t end)
{
    return write_usual(heap, object, end, false);
}

static __attribute__((noinline)) uintptr_t write_usual_values(struct heap_walk *heap,
                                                              uintptr_t object, uintptr_t end)
{
    return write_usual(heap, object, end, true);
}

static bool write_ranges(struct heap_walk *heap)
{
    struct route route = {.heap = heap};
    for (const struct generation_range *range; (range = next_range(&route));) {
        uintptr_t object = range->start, end = range->start + range->size;
        heap_walk_set_place(heap, range->generation);
        while (object < end) {
            /* These two read an object without asking whether it fits. */
            uintptr_t safe_end = end - USUAL_SLOTS_READ * sizeof(uintptr_t);
            object = (heap->wants_values ? write_usual_values : write_usual_objects)(heap, object,
                                                                                     safe_end);
            uintptr_t next = calls_write_run(heap->calls, heap->known, object, safe_end);
            object = next == object && object < end ? step_slowly(heap, object, end) : next;
        }
        if (object != end || heap->walk->state != WALK_OK)
            return false;
    }
    return true;
}

static void walk_share(struct heap_walk *heap)
{
    if (!(heap->is_full ? write_ranges : count_ranges)(heap) && heap->walk->state == WALK_OK)
        heap->is_lost = true;
}

void range_walk(struct heap_walk *heap)
{
    if (!has_company(heap)) {
        walk_share(heap);
        return;
    }
    walkers_call(heap, (struct walker_steps){walk_share, is_object});
    walk_share(heap);
    walkers_recall(heap);
    walk_share(heap); /* what the helpers left */
    walkers_gather(heap);
}
