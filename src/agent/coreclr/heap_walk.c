#include "agent/coreclr/heap_walk.h"

#include <stdlib.h>

#include "agent/coreclr/object_layout.h"
#include "agent/coreclr/profiler.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))

/* How many of an object's references are compared with the API's. */
enum { CHECKED_REFERENCES = 32, MAX_PLAUSIBLE_SERIES = 1 << 16 };
/* Objects are read in address order, but too slowly for the processor to fetch ahead by itself. */
enum { PREFETCH_DISTANCE = 1024 };

bool heap_walk_open(struct heap_walk *heap, struct profiler *profiler, struct walk *walk)
{
    *heap = (struct heap_walk){.walk = walk,
                               .info = profiler->info,
                               .is_full = walk->request.flags & TAKE_FULL,
                               .wants_strings = walk->request.flags & TAKE_STRINGS,
                               .uses_api = getenv(USE_API_VARIABLE) != NULL,
                               .info_version = profiler->info_version,
                               .ranges = agent_map(MAX_HEAP_RANGES * sizeof *heap->ranges)};
    return heap->ranges != NULL;
}

void heap_walk_close(struct heap_walk *heap)
{
    agent_unmap(heap->ranges, MAX_HEAP_RANGES * sizeof *heap->ranges);
}

static void set_place(struct heap_walk *heap, int generation, bool is_frozen)
{
    if (!heap->is_full)
        return;
    if (is_frozen)
        walk_set_place(heap->walk, GENERATION_UNKNOWN, SPACE_FROZEN);
    else if (generation == GENERATION_LARGE || generation == GENERATION_PINNED)
        walk_set_place(heap->walk, 2, generation == GENERATION_LARGE ? SPACE_LARGE : SPACE_PINNED);
    else if (generation >= 0 && generation <= 2)
        walk_set_place(heap->walk, generation, SPACE_SMALL);
    else
        walk_set_place(heap->walk, GENERATION_UNKNOWN, SPACE_UNKNOWN);
}

/* Once for each region; frozen objects have none, so once for each of them. */
OUT_OF_LINE void enter_range_of(struct heap_walk *heap, uintptr_t object)
{
    struct generation_range range = {.generation = -1};
    COM_CALL(heap->info, INFO_GET_OBJECT_GENERATION, object, &range);
    bool is_inside = object - range.start < range.reserved_size;
    heap->range_start = range.start;
    heap->range_size = is_inside ? range.reserved_size : 0;
    heap->previous_end = is_inside ? range.start : object;
    set_place(heap, is_inside ? range.generation : -1, range.generation == INT32_MAX);
}

/* --- Asking the API --- */

struct api_references {
    struct heap_walk *heap;
    uint64_t size;
    uintptr_t loader; /* reported for a collectible class, from a place outside the object */
    struct object_cursor cursor;
    uint64_t offsets[CHECKED_REFERENCES];
    size_t count;
};

static int32_t gather_reference(uintptr_t object, const uintptr_t *field, void *context)
{
    struct api_references *found = context;
    uint64_t offset = (uintptr_t)field - object;
    if (offset >= found->size)
        found->loader = *field;
    else if (found->count < CHECKED_REFERENCES)
        found->offsets[found->count++] = offset;
    return found->count < CHECKED_REFERENCES;
}

static int32_t write_api_reference(uintptr_t object, const uintptr_t *field, void *context)
{
    struct api_references *found = context;
    uint64_t offset = (uintptr_t)field - object;
    return offset >= found->size ||
           walk_add_ref(found->heap->walk, &found->cursor, (int64_t)(offset / 8), *field);
}

struct comparison {
    uintptr_t object;
    const struct api_references *expected;
    size_t count;
    bool differs;
};

static bool compare_reference(void *context, uint64_t offset)
{
    struct comparison *comparison = context;
    const struct api_references *expected = comparison->expected;
    if (offset + sizeof(uintptr_t) > expected->size - OBJECT_HEADER_SIZE)
        comparison->differs = true;
    else if (word_at(comparison->object + offset))
        comparison->differs = comparison->count == expected->count ||
                              expected->offsets[comparison->count++] != offset;
    return !comparison->differs && comparison->count < CHECKED_REFERENCES;
}

static bool references_agree(uintptr_t object, const struct api_references *expected)
{
    const struct method_table *class = object_class(object);
    if (class->flags & HAS_REFERENCES) {
        int64_t series = ((const int64_t *)class)[-1];
        if (series < -MAX_PLAUSIBLE_SERIES || series > MAX_PLAUSIBLE_SERIES)
            return false;
    }
    struct comparison comparison = {.object = object, .expected = expected};
    class_visit_references(class, expected->size, compare_reference, &comparison);
    return !comparison.differs && comparison.count == expected->count;
}

/* The empty string is the one object that is shorter; SOS and the API give it the room that it
 * takes. */
static inline uint64_t reported_size(uint64_t size)
{
    return size < MIN_OBJECT_SIZE ? MIN_OBJECT_SIZE : size;
}

/* For a class's first object in a walk: checks the direct reading, and links it to its loader. */
static void meet_class(struct heap_walk *heap, uintptr_t object, uintptr_t class, uint32_t number,
                       uint64_t size)
{
    if ((uintptr_t)object_class(object) != class ||
        reported_size(object_size(object, object_class(object))) != reported_size(size))
        heap->uses_api = true;
    if (!heap->is_full)
        return;
    struct api_references expected = {.size = size};
    COM_CALL(heap->info, INFO_ENUMERATE_OBJECT_REFERENCES, object, gather_reference, &expected);
    heap->uses_api = heap->uses_api || !references_agree(object, &expected);
    if (expected.loader)
        walk_add_link(heap->walk, SLOT_LOADER, number, expected.loader);
}

static void write_string(struct heap_walk *heap, uint32_t number, uintptr_t object, uint64_t size)
{
    walk_add_string(heap->walk, number, object, reported_size(size),
                    pointer_to(object + STRING_CHARS_OFFSET), object_element_count(object));
}

/* Like `visit_object`. */
OUT_OF_LINE uint64_t visit_through_api(struct heap_walk *heap, uintptr_t object)
{
    uintptr_t class = 0;
    uint64_t size = 0;
    if (COM_CALL(heap->info, INFO_GET_CLASS_FROM_OBJECT, object, &class) < 0 || !class ||
        COM_CALL(heap->info, INFO_GET_OBJECT_SIZE2, object, &size) < 0) {
        heap->is_lost = true;
        return 0;
    }
    uint32_t number = walk_count(heap->walk, class, reported_size(size));
    if (!number)
        return 0;
    if (heap->walk->tallies[number].count == 1)
        meet_class(heap, object, class, number, size);
    if (heap->wants_strings && class_is_string(pointer_to(class))) {
        write_string(heap, number, object, size);
    } else if (heap->is_full) {
        struct api_references found = {.heap = heap, .size = size};
        found.cursor = walk_begin_object(heap->walk, number, object, reported_size(size));
        COM_CALL(heap->info, INFO_ENUMERATE_OBJECT_REFERENCES, object, write_api_reference, &found);
        walk_end_object(heap->walk, &found.cursor);
    }
    return size;
}

/* --- Reading directly --- */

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

/* Returns the object's size, or 0 to end the walk. */
ALWAYS_INLINE uint64_t visit_object(struct heap_walk *heap, uintptr_t object, bool is_full)
{
    struct walk *walk = heap->walk;
    const struct method_table *class = object_class(object);
    __builtin_prefetch(pointer_to(object + PREFETCH_DISTANCE));
    uint32_t number = class_table_number(walk->classes, (uintptr_t) class);
    if (unlikely(!walk->tallies[number].count || heap->uses_api))
        return visit_through_api(heap, object);
    uint64_t size = object_size(object, class);
    if (unlikely(!walk_count_numbered(walk, number, reported_size(size))))
        return 0;
    if (!is_full)
        return size;
    if (unlikely(heap->wants_strings) && class_is_string(class)) {
        write_string(heap, number, object, size);
        return size;
    }
    struct direct_references writer = {
        .walk = walk, .cursor = walk_begin_object(walk, number, object, reported_size(size))};
    class_visit_references(class, size, write_reference, &writer);
    walk_end_object(walk, &writer.cursor);
    return size;
}

/* --- The runtime's walk --- */

ALWAYS_INLINE int32_t on_object(struct heap_walk *heap, uintptr_t object, bool is_full)
{
    if (unlikely(object - heap->range_start >= heap->range_size))
        enter_range_of(heap, object);
    uint64_t size = visit_object(heap, object, is_full);
    heap->free_bytes += object - heap->previous_end;
    heap->previous_end = object + object_stride(size);
    return size != 0;
}

static int32_t on_census_object(uintptr_t object, void *heap)
{
    return on_object(heap, object, false);
}

static int32_t on_full_object(uintptr_t object, void *heap)
{
    return on_object(heap, object, true);
}

static int32_t on_object_do_nothing(uintptr_t object, void *heap)
{
    (void)object, (void)heap;
    return true;
}

static bool finish(struct heap_walk *heap)
{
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
        uint64_t size = 0;
        if (unlikely(class_is_free_space(class))) {
            size = object_size(object, class);
            heap->free_bytes += object_stride(size);
        } else {
            size = visit_object(heap, object, is_full);
        }
        if (unlikely(!size))
            return false;
        object += object_stride(size);
    }
    heap->is_lost = object != end;
    return !heap->is_lost;
}

static bool walk_place(struct heap_walk *heap, const struct generation_range *range, bool is_frozen)
{
    set_place(heap, range->generation, is_frozen);
    uintptr_t end = range->start + range->size;
    return heap->is_full ? walk_range(heap, range->start, end, true)
                         : walk_range(heap, range->start, end, false);
}

static bool walk_frozen_ranges(struct heap_walk *heap)
{
    enum { FIRST_VERSION_WITH_FROZEN_HEAP = 14 };
    const struct {
        uintptr_t start;
        uint64_t size, reserved_size;
    } *frozen = (const void *)heap->ranges;
    uint32_t count = 0;
    if (heap->info_version >= FIRST_VERSION_WITH_FROZEN_HEAP)
        heap->is_lost =
            COM_CALL(heap->info, INFO_GET_NON_GC_HEAP_BOUNDS, MAX_HEAP_RANGES, &count, frozen) < 0;
    for (uint32_t i = 0; i < count && i < MAX_HEAP_RANGES && !heap->is_lost; i++) {
        struct generation_range range = {.start = frozen[i].start, .size = frozen[i].size};
        if (!walk_place(heap, &range, true))
            return false;
    }
    return !heap->is_lost;
}

bool heap_walk_after_gc(struct heap_walk *heap)
{
    uint32_t count = 0;
    heap->is_lost = COM_CALL(heap->info, INFO_GET_GENERATION_BOUNDS, MAX_HEAP_RANGES, &count,
                             heap->ranges) < 0 ||
                    count > MAX_HEAP_RANGES;
    for (uint32_t i = 0; i < count && !heap->is_lost; i++)
        if (!walk_place(heap, &heap->ranges[i], false))
            return false;
    return !heap->is_lost && walk_frozen_ranges(heap) && finish(heap);
}
