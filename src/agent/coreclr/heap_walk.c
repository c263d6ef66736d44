#include "agent/coreclr/heap_walk.h"

#include <stdlib.h>

#include "agent/coreclr/api_visit.h"
#include "agent/coreclr/object_layout.h"
#include "agent/coreclr/profiler.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))

/* Objects are read in address order, but too slowly for the processor to fetch ahead by itself. */
enum { PREFETCH_DISTANCE = 1024 };

/* All that the usual object needs, in half a cache line. */
struct known_class {
    uintptr_t class;
    uint32_t number;
    uint32_t count; /* with `bytes`: not yet in the tallies */
    uint64_t bytes;
    uint16_t base_size, element_size;
    uint32_t slots; /* a bit for each slot that holds a reference, or IRREGULAR */
};

enum { KNOWN_CLASSES = 1 << 15, KNOWN_SIZE = KNOWN_CLASSES * sizeof(struct known_class) };
enum { IRREGULAR = 1, OBJECTS_BETWEEN_SETTLING = 1024 };

bool heap_walk_open(struct heap_walk *heap, struct profiler *profiler, struct walk *walk)
{
    *heap = (struct heap_walk){.walk = walk,
                               .known = agent_map(KNOWN_SIZE),
                               .info = profiler->info,
                               .is_full = walk->request.flags & TAKE_FULL,
                               .wants_strings = walk->request.flags & TAKE_STRINGS,
                               .uses_api = getenv(USE_API_VARIABLE) != NULL,
                               .info_version = profiler->info_version,
                               .ranges = agent_map(MAX_HEAP_RANGES * sizeof *heap->ranges)};
    if (heap->known)
        agent_prefault(heap->known, KNOWN_SIZE);
    return heap->known && heap->ranges;
}

void heap_walk_close(struct heap_walk *heap)
{
    agent_unmap(heap->known, KNOWN_SIZE);
    agent_unmap(heap->ranges, MAX_HEAP_RANGES * sizeof *heap->ranges);
}

static void set_place(struct heap_walk *heap, int generation)
{
    if (!heap->is_full)
        return;
    if (generation == GENERATION_FROZEN)
        walk_set_place(heap->walk, GENERATION_UNKNOWN, SPACE_FROZEN);
    else if (generation == GENERATION_LARGE || generation == GENERATION_PINNED)
        walk_set_place(heap->walk, 2, generation == GENERATION_LARGE ? SPACE_LARGE : SPACE_PINNED);
    else if (generation >= 0 && generation <= 2)
        walk_set_place(heap->walk, generation, SPACE_SMALL);
    else
        walk_set_place(heap->walk, GENERATION_UNKNOWN, SPACE_UNKNOWN);
}

static void note_region(struct heap_walk *heap, const struct generation_range *range)
{
    if (range->generation == GENERATION_FROZEN || !range->start)
        return;
    if (!heap->lowest || range->start < heap->lowest)
        heap->lowest = range->start;
    if (range->start > heap->highest)
        heap->highest = range->start;
}

/* Every region and generation starts after a gap. Frozen objects lie in none. */
static void cross_gap(struct heap_walk *heap, uintptr_t object)
{
    if (object - heap->range_start < heap->range_size) {
        heap->free_bytes += object - heap->walk->next_address;
        return;
    }
    struct generation_range range = {.generation = -1};
    COM_CALL(heap->info, INFO_GET_OBJECT_GENERATION, object, &range);
    bool is_inside = object - range.start < range.reserved_size;
    note_region(heap, &range);
    heap->range_start = range.start;
    heap->range_size = is_inside ? range.reserved_size : 0;
    heap->free_bytes += is_inside ? object - range.start : 0;
    set_place(heap, is_inside || range.generation == GENERATION_FROZEN ? range.generation : -1);
}

/* --- The cache of classes --- */

/* Classes are allocated one after another and are larger than 64 bytes, so they rarely collide. */
ALWAYS_INLINE struct known_class *place_of_class(const struct heap_walk *heap, uintptr_t class)
{
    return &heap->known[class / 64 % KNOWN_CLASSES];
}

static void settle(struct heap_walk *heap, struct known_class *known)
{
    heap->walk->tallies[known->number].count += known->count;
    heap->walk->tallies[known->number].bytes += known->bytes;
    known->count = 0;
    known->bytes = 0;
}

static bool mark_slot(void *slots, uint64_t offset)
{
    bool fits = offset / 8 < WALK_SMALL_SLOTS;
    *(uint32_t *)slots |= fits ? 1U << offset / 8 : IRREGULAR;
    return fits;
}

static void learn_class(struct heap_walk *heap, const struct method_table *class, uint32_t number)
{
    struct known_class *known = place_of_class(heap, (uintptr_t) class);
    if (class->base_size > UINT16_MAX)
        return;
    settle(heap, known);
    *known = (struct known_class){.class = (uintptr_t) class,
                                  .number = number,
                                  .base_size = (uint16_t) class->base_size,
                                  .element_size = (uint16_t)class_element_size(class)};
    if (number >= WALK_SMALL_NUMBERS || (heap->wants_strings && class_is_string(class)) ||
        (known->element_size && (class->flags & HAS_REFERENCES)))
        known->slots = IRREGULAR;
    else if (heap->is_full)
        class_visit_references(class, class->base_size, mark_slot, &known->slots);
}

/* --- One object. Each of these returns false to end the walk --- */

struct direct_references {
    struct walk *walk;
    struct object_cursor cursor;
};

ALWAYS_INLINE bool write_reference(void *context, uint64_t offset)
{
    struct direct_references *writer = context;
    return walk_add_ref(writer->walk, &writer->cursor, (int64_t)(offset / 8),
                        word_at(writer->cursor.address + offset));
}

__attribute__((noinline)) int32_t heap_walk_write_object(struct heap_walk *heap, uintptr_t object,
                                                         uint32_t number)
{
    struct walk *walk = heap->walk;
    const struct method_table *class = object_class(object);
    uint64_t size = object_size(object, class);
    if (heap->wants_strings && class_is_string(class)) {
        walk_add_string(walk, number, object, reported_size(size),
                        pointer_to(object + STRING_CHARS_OFFSET), object_element_count(object));
    } else {
        struct direct_references writer = {
            .walk = walk, .cursor = walk_begin_object(walk, number, object, reported_size(size))};
        class_visit_references(class, size, write_reference, &writer);
        walk_end_object(walk, &writer.cursor);
    }
    return walk->state == WALK_OK;
}

/* For an object after a gap, one whose class is not in the cache, and one in every so many. */
OUT_OF_LINE int32_t visit_unusual_object(struct heap_walk *heap, uintptr_t object)
{
    struct walk *walk = heap->walk;
    if (walk->state != WALK_OK)
        return false;
    if (object != walk->next_address && !heap->knows_ranges)
        cross_gap(heap, object);

    const struct method_table *class = object_class(object);
    struct known_class *known = place_of_class(heap, (uintptr_t) class);
    uint32_t number = known->number;
    if (known->class != (uintptr_t) class) {
        number = heap->uses_api ? 0 : class_table_number(walk->classes, (uintptr_t) class);
        if (!number || !walk->tallies[number].count)
            return api_visit_object(heap, object);
        learn_class(heap, class, number);
    } else if (known->count == OBJECTS_BETWEEN_SETTLING) {
        settle(heap, known);
        walk_skip_ahead(walk, OBJECTS_BETWEEN_SETTLING);
    }
    uint64_t size = object_size(object, class);
    if (!walk_count_numbered(walk, number, reported_size(size)))
        return false;
    if (heap->is_full)
        return heap_walk_write_object(heap, object, number);
    walk->next_address = object + object_stride(size);
    return true;
}

/* The pause is this function's time. It calls nothing that returns to it, so it needs no frame. */
ALWAYS_INLINE int32_t visit_object(struct heap_walk *heap, uintptr_t object, bool is_full)
{
    struct walk *walk = heap->walk;
    uintptr_t class = word_at(object);
    struct known_class *known = place_of_class(heap, class);
    __builtin_prefetch(pointer_to(object + PREFETCH_DISTANCE));
    if (unlikely(known->class != class || object != walk->next_address ||
                 known->count == OBJECTS_BETWEEN_SETTLING))
        return visit_unusual_object(heap, object);
    uint64_t size = reported_size(known->base_size +
                                  (uint64_t)known->element_size * object_element_count(object));
    known->count++;
    known->bytes += size;
    if (is_full && unlikely((known->slots & IRREGULAR) || !walk_takes_small_object(walk, size)))
        return heap_walk_write_object(heap, object, known->number);
    walk->next_address = object + object_stride(size);
    if (is_full)
        walk_put_small_object(walk, known->number, pointer_to(object), size, known->slots);
    return true;
}

/* --- The runtime's walk --- */

static int32_t on_census_object(uintptr_t object, void *heap)
{
    return visit_object(heap, object, false);
}

static int32_t on_full_object(uintptr_t object, void *heap)
{
    return visit_object(heap, object, true);
}

static int32_t on_object_do_nothing(uintptr_t object, void *heap)
{
    (void)object, (void)heap;
    return true;
}

static bool finish(struct heap_walk *heap)
{
    for (size_t i = 0; i < KNOWN_CLASSES; i++)
        if (heap->known[i].count)
            settle(heap, &heap->known[i]);
    heap->walk->summary.free_bytes = (int64_t)heap->free_bytes;
    if (heap->uses_api)
        heap->walk->summary.note = "read through the runtime's API, which makes the pause longer";
    return !heap->is_lost && heap->walk->state == WALK_OK;
}

bool heap_walk_suspended(struct heap_walk *heap)
{
    int32_t (*callback)(uintptr_t, void *) = heap->is_full ? on_full_object : on_census_object;
    if (heap->walk->request.flags & TAKE_FLOOR)
        callback = on_object_do_nothing;
    if (COM_CALL(heap->info, INFO_ENUMERATE_GC_HEAP_OBJECTS, callback, heap) < 0)
        heap->is_lost = true;
    return finish(heap);
}

/* --- Our own walk --- */

ALWAYS_INLINE bool walk_range(struct heap_walk *heap, uintptr_t object, uintptr_t end, bool is_full)
{
    while (object < end) {
        const struct method_table *class = object_class(object);
        if (unlikely(!class))
            break;
        if (unlikely(class_is_free_space(class))) {
            uint64_t gap = object_stride(object_size(object, class));
            heap->free_bytes += gap;
            object += gap;
        } else if (likely(visit_object(heap, object, is_full))) {
            object = heap->walk->next_address;
        } else {
            return false;
        }
    }
    heap->is_lost = object != end;
    return !heap->is_lost;
}

static bool add_frozen_ranges(struct heap_walk *heap)
{
    enum { FIRST_VERSION_WITH_FROZEN_HEAP = 14, MAX_FROZEN_RANGES = 64 };
    struct {
        uintptr_t start;
        uint64_t size, reserved_size;
    } frozen[MAX_FROZEN_RANGES];
    uint32_t count = 0;
    if (heap->info_version < FIRST_VERSION_WITH_FROZEN_HEAP)
        return true;
    if (COM_CALL(heap->info, INFO_GET_NON_GC_HEAP_BOUNDS, MAX_FROZEN_RANGES, &count, frozen) < 0 ||
        count > MAX_FROZEN_RANGES || heap->range_count + count > MAX_HEAP_RANGES)
        return false;
    for (uint32_t i = 0; i < count; i++)
        heap->ranges[heap->range_count++] = (struct generation_range){
            .generation = GENERATION_FROZEN, .start = frozen[i].start, .size = frozen[i].size};
    return true;
}

void heap_walk_find_ranges(struct heap_walk *heap)
{
    heap->knows_ranges = true;
    heap->is_lost = COM_CALL(heap->info, INFO_GET_GENERATION_BOUNDS, MAX_HEAP_RANGES,
                             &heap->range_count, heap->ranges) < 0 ||
                    heap->range_count > MAX_HEAP_RANGES || !add_frozen_ranges(heap);
}

bool heap_walk_after_gc(struct heap_walk *heap)
{
    for (uint32_t i = 0; i < heap->range_count && !heap->is_lost; i++) {
        const struct generation_range *range = &heap->ranges[i];
        uintptr_t end = range->start + range->size;
        note_region(heap, range);
        set_place(heap, range->generation);
        if (!(heap->is_full ? walk_range(heap, range->start, end, true)
                            : walk_range(heap, range->start, end, false)))
            return false;
    }
    return finish(heap);
}
