#include "agent/coreclr/snapshot/range_walk.h"

#include "agent/coreclr/snapshot/known_classes.h"
#include "clr/object_ranges.h"

/* In place of the next object's address. It lies past the end of every range. */
#define STOPPED UINTPTR_MAX

static bool has_class(struct heap_walk *heap, uintptr_t object)
{
    uintptr_t word = word_at(object);
    if (!heap->class_checker)
        return object_class(object);
    return known_class_entry(heap->known, word)->class == word ||
           clr_is_object_class(heap->class_checker, word);
}

/* Returns where the next object starts. */
static __attribute__((noinline)) uintptr_t step_slowly(struct heap_walk *heap, uintptr_t object,
                                                       uintptr_t end)
{
    const struct method_table *class = object_class(object);
    if (heap->is_lost || end - object < MIN_OBJECT_SIZE || !has_class(heap, object) ||
        object_size(object, class) > end - object)
        return STOPPED;
    if (!class_is_free_space(class))
        return heap_walk_visit(heap, object) ? heap->walk->next_address : STOPPED;
    uint64_t size = object_stride(object_size(object, class));
    heap->known->free_bytes += size;
    known_classes_learn(heap->known, heap->walk, class, 0);
    return walk_tick(heap->walk) ? object + size : STOPPED;
}

/* A walk must arrive exactly at its range's end. */
static bool check_end(struct heap_walk *heap, uintptr_t object, uintptr_t end)
{
    if (object != end && heap->walk->state == WALK_OK)
        heap->is_lost = true;
    return !heap->is_lost && heap->walk->state == WALK_OK;
}

/* --- A census --- */

/* Finding an object's end takes loads and a product, each waiting for the one before. Going through
 * several ranges in step lets the processor overlap those waits. */
enum { LANE_COUNT = 4 };

struct lane {
    uintptr_t object, end;
};

static inline uintptr_t count_object(struct heap_walk *heap, struct known_classes *known,
                                     uintptr_t object)
{
    uintptr_t class = word_at(object);
    struct known_class *entry = known_class_entry(known, class);
    prefetch_objects_after(object);
    if (unlikely(!known_class_serves(entry, class)))
        return step_slowly(heap, object, STOPPED);
    uint64_t size = known_object_size(entry, object);
    known_class_count(entry, size);
    return object + object_stride(size);
}

/* Until one of them runs out. */
static void run_lanes(struct heap_walk *heap, struct lane lanes[LANE_COUNT])
{
    struct known_classes *known = heap->known;
    uintptr_t a = lanes[0].object, b = lanes[1].object, c = lanes[2].object, d = lanes[3].object;
    while (a < lanes[0].end && b < lanes[1].end && c < lanes[2].end && d < lanes[3].end) {
        a = count_object(heap, known, a);
        b = count_object(heap, known, b);
        c = count_object(heap, known, c);
        d = count_object(heap, known, d);
    }
    lanes[0].object = a, lanes[1].object = b, lanes[2].object = c, lanes[3].object = d;
}

/* Gives each lane that has run out the next range. False when one stays empty. */
static bool fill_lanes(struct heap_walk *heap, struct lane lanes[LANE_COUNT], uint32_t *taken)
{
    for (struct lane *lane = lanes; lane < lanes + LANE_COUNT; lane++) {
        if (lane->object < lane->end)
            continue;
        if (!check_end(heap, lane->object, lane->end) || *taken == heap->range_count ||
            !walk_may_go_on(heap->walk))
            return false;
        const struct generation_range *range = &heap->ranges[(*taken)++];
        *lane = (struct lane){range->start, range->start + range->size};
    }
    return true;
}

static void count_ranges(struct heap_walk *heap)
{
    struct lane lanes[LANE_COUNT] = {0};
    for (uint32_t taken = 0; fill_lanes(heap, lanes, &taken);)
        run_lanes(heap, lanes);
    for (size_t i = 0; i < LANE_COUNT && !heap->is_lost && heap->walk->state == WALK_OK; i++) {
        uintptr_t object = lanes[i].object;
        while (object < lanes[i].end)
            object = count_object(heap, heap->known, object);
        check_end(heap, object, lanes[i].end);
    }
}

/* --- A full snapshot --- */

/* The pause is this loop's time. It calls nothing, so all that it needs stays in registers.
 * Returns the first object that it has not written. */
static __attribute__((noinline)) uintptr_t write_usual_objects(struct heap_walk *heap,
                                                               uintptr_t object, uintptr_t end)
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
        uintptr_t next = known_class_write(entry, object, end, &at, limit);
        if (unlikely(next == object))
            break;
        object = next;
    }
    walk_end_usual(walk, at, object);
    return object;
}

static void write_ranges(struct heap_walk *heap)
{
    for (uint32_t i = 0; i < heap->range_count; i++) {
        const struct generation_range *range = &heap->ranges[i];
        uintptr_t object = range->start, end = range->start + range->size;
        heap_walk_set_place(heap, range->generation);
        while (object < end) {
            object = write_usual_objects(heap, object, end - SHAPE_SLOTS * sizeof(uintptr_t));
            if (object < end)
                object = step_slowly(heap, object, end);
        }
        if (!check_end(heap, object, end))
            return;
    }
}

void range_walk(struct heap_walk *heap)
{
    (heap->is_full ? write_ranges : count_ranges)(heap);
}
