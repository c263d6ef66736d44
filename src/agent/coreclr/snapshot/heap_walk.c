#include "agent/coreclr/snapshot/heap_walk.h"

#include <stdlib.h>

#include "agent/coreclr/host/class_memory.h"
#include "agent/coreclr/host/frozen_heap.h"
#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/host/runtime_library.h"
#include "agent/coreclr/snapshot/api_visit.h"
#include "agent/coreclr/snapshot/calls.h"
#include "agent/coreclr/snapshot/known_classes.h"
#include "agent/coreclr/snapshot/object_values.h"
#include "agent/coreclr/snapshot/object_writer.h"
#include "agent/coreclr/snapshot/range_walk.h"
#include "clr/object_ranges.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Those of a 4 GiB heap. */
enum { PREFAULTED_REGIONS = 1024 };

static bool add_frozen_ranges(struct heap_walk *heap)
{
    uint32_t count = 0;
    if (heap->range_count > MAX_HEAP_RANGES - MAX_FROZEN_RANGES ||
        !frozen_heap_list(heap->profiler, heap->ranges + heap->range_count, &count))
        return false;
    heap->range_count += count;
    return true;
}

/* Should it end before the pause, the walk misses. */
static uintptr_t find_first_thread(struct com_object *info)
{
    struct com_object *list = NULL;
    uintptr_t thread = 0;
    if (COM_CALL(info, INFO_ENUM_THREADS, &list) < 0 || !list)
        return 0;
    COM_CALL(list, ENUMERATOR_NEXT, 1, &thread, NULL);
    COM_CALL(list, UNKNOWN_RELEASE);
    return thread;
}

bool heap_walk_open(struct heap_walk *heap, struct profiler *profiler, struct walk *walk)
{
    *heap = (struct heap_walk){.walk = walk,
                               .known = known_classes_create(walk, profiler->info),
                               .info = profiler->info,
                               .layout = &profiler->layout,
                               .is_full = walk->request.flags & TAKE_FULL,
                               .wants_strings = walk->request.flags & TAKE_STRINGS,
                               .wants_values = walk->request.flags & TAKE_VALUES,
                               .uses_api = getenv(USE_API_VARIABLE) ||
                                           !clr_knows(&profiler->layout, PART_OBJECTS),
                               .is_unaided = profiler->walks_unaided,
                               .profiler = profiler,
                               .ranges = agent_map(MAX_HEAP_RANGES * sizeof *heap->ranges)};
    if (!clr_knows(&profiler->layout, PART_REGIONS))
        runtime_library_add_gc(&profiler->layout, profiler->info);
    if (heap->ranges && add_frozen_ranges(heap))
        heap->first_frozen = heap->ranges[0].start;
    if (heap->is_unaided)
        heap->first_thread = find_first_thread(profiler->info);
    if (heap->is_full && heap->known)
        heap->calls = heap->known->calls = calls_create(profiler, walk);
    walk->regions = agent_map_shared(sizeof *walk->regions);
    if (walk->regions)
        agent_prefault(walk->regions, PREFAULTED_REGIONS * sizeof *walk->regions->items);
    return heap->known && heap->ranges && walk->regions && (heap->calls || !heap->is_full);
}

void heap_walk_close(struct heap_walk *heap)
{
    if (heap->is_lost)
        heap->walk->has_missed = true;
    known_classes_destroy(heap->known);
    calls_destroy(heap->calls);
    agent_unmap(heap->ranges, MAX_HEAP_RANGES * sizeof *heap->ranges);
}

void heap_walk_set_place(struct heap_walk *heap, int generation)
{
    if (heap->is_full)
        object_set_place(heap->walk, generation);
}

static void note_region(struct heap_walk *heap, const struct generation_range *range)
{
    if (range->start)
        heap_regions_add(heap->walk->regions,
                         (struct heap_region){range->start, range->size, range->reserved_size,
                                              range->generation});
}

/* Every region and generation starts after a gap. Frozen objects lie in none. */
static void cross_gap(struct heap_walk *heap, uintptr_t object)
{
    if (object - heap->range_start < heap->range_size) {
        heap->known->free_bytes += object - heap->walk->next_address;
        return;
    }
    struct generation_range range = {.generation = -1};
    COM_CALL(heap->info, INFO_GET_OBJECT_GENERATION, object, &range);
    bool is_inside = object - range.start < range.reserved_size;
    note_region(heap, &range);
    heap->range_start = range.start;
    heap->range_size = is_inside ? range.reserved_size : 0;
    heap->known->free_bytes += is_inside ? object - range.start : 0;
    heap_walk_set_place(heap,
                        is_inside || range.generation == GENERATION_FROZEN ? range.generation : -1);
}

/* --- One object. Each of these returns false to end the walk --- */

__attribute__((noinline)) int32_t heap_walk_write_object(struct heap_walk *heap, uintptr_t object,
                                                         uint32_t number)
{
    struct walk *walk = heap->walk;
    const struct method_table *class = object_class(object);
    uint64_t size = object_size(object, class);
    calls_note(heap->calls, object, number);
    if (heap->wants_strings && class_is_string(class)) {
        walk_add_string(walk, number, object, reported_size(size),
                        pointer_to(object + STRING_CHARS_OFFSET), object_element_count(object));
    } else {
        struct object_cursor cursor = walk_begin_object(walk, number, object, reported_size(size));
        if (heap->wants_values)
            walk_add_values(walk, &cursor, pointer_to(object),
                            object_value_span(heap, object, size));
        object_end_with_references(walk, cursor, class, object, size);
    }
    return walk->state == WALK_OK;
}

__attribute__((noinline)) int32_t heap_walk_visit(struct heap_walk *heap, uintptr_t object)
{
    struct walk *walk = heap->walk;
    if (walk->state != WALK_OK)
        return false;
    if (object != walk->next_address && !heap->knows_ranges)
        cross_gap(heap, object);
    if (heap->uses_api)
        return api_visit_object(heap, object);

    const struct method_table *class = object_class(object);
    struct known_class *entry = known_class_entry(heap->known, (uintptr_t) class);
    uint32_t number = census_number(&heap->known->census, entry);
    if (!known_class_is(entry, (uintptr_t) class)) {
        number = class_table_number(walk->classes, (uintptr_t) class);
        if (!heap->helper && (!number || !walk->tallies[number].count))
            return api_visit_object(heap, object);
        known_classes_learn(heap->known, class, number);
    } else if (entry->count >= OBJECTS_BETWEEN_SETTLING) {
        census_settle(&heap->known->census, entry);
    }
    uint64_t size = object_size(object, class);
    if (!walk_count_numbered(walk, number, reported_size(size)))
        return false;
    if (heap->is_full)
        return heap_walk_write_object(heap, object, number);
    walk->next_address = object + object_stride(size);
    return true;
}

/* --- The runtime's walk --- */

ALWAYS_INLINE int32_t visit_reported_object(struct heap_walk *heap, uintptr_t object, bool is_full)
{
    struct walk *walk = heap->walk;
    uintptr_t class = word_at(object);
    struct known_class *entry = known_class_entry(heap->known, class);
    prefetch_objects_after(object);
    if (unlikely(!known_class_serves(entry, class) || object != walk->next_address))
        return heap_walk_visit(heap, object);
    uintptr_t next = object;
    if (!is_full) {
        next = known_class_count(entry, object);
    } else if (likely(walk->stream.at <= walk_usual_limit(walk))) {
        uint8_t *at = walk->stream.at;
        next = known_class_write(entry, object, object, &at, at);
        walk->stream.at = at;
    }
    if (is_full && unlikely(next == object))
        return heap_walk_visit(heap, object);
    walk->next_address = next;
    return true;
}

static int32_t on_census_object(uintptr_t object, void *heap)
{
    return visit_reported_object(heap, object, false);
}

static int32_t on_full_object(uintptr_t object, void *heap)
{
    return visit_reported_object(heap, object, true);
}

static int32_t on_object_visit_slowly(uintptr_t object, void *heap)
{
    return heap_walk_visit(heap, object);
}

static int32_t on_object_do_nothing(uintptr_t object, void *heap)
{
    (void)object, (void)heap;
    return true;
}

static void walk_ranges(struct heap_walk *heap)
{
    for (uint32_t i = 0; i < heap->range_count; i++)
        note_region(heap, &heap->ranges[i]);
    (heap->uses_api ? api_visit_ranges : range_walk)(heap);
}

static bool api_agrees(struct com_object *info, const struct generation_range *range)
{
    struct generation_range told = {.generation = -1};
    /* For a frozen object it gives the generation together with an error. */
    COM_CALL(info, INFO_GET_OBJECT_GENERATION, range->start, &told);
    return told.generation == range->generation &&
           (told.generation == GENERATION_FROZEN ||
            (told.start == range->start && told.size == range->size));
}

/* The regions that the runtime's walk would go through. The API must say the same of each, and
 * the frozen ones must be there: they come first, and the end of a list looks like a whole one. */
static bool list_regions(struct heap_walk *heap, const struct clr *clr)
{
    bool is_listed = clr_regions_list(clr, heap->ranges, MAX_HEAP_RANGES, &heap->range_count);
    bool has_frozen = !heap->first_frozen;
    for (uint32_t i = 0; is_listed && i < heap->range_count; i++) {
        is_listed = api_agrees(heap->info, &heap->ranges[i]);
        has_frozen |= heap->ranges[i].start == heap->first_frozen;
    }
    return is_listed && has_frozen;
}

/* Only while its walk is on does the runtime keep the heap fit for one. So ours runs inside the
 * first call, and then ends the runtime's, which under Server GC calls once more for each heap. */
static int32_t on_first_object(uintptr_t object, void *context)
{
    (void)object;
    struct heap_walk *heap = context;
    if (heap->knows_ranges)
        return false;
    struct own_memory memory;
    own_memory_open(&memory, heap->layout);
    heap->knows_ranges = !heap->uses_api && list_regions(heap, &memory.clr);
    own_memory_close(&memory);
    if (heap->knows_ranges)
        walk_ranges(heap);
    return false;
}

static void enumerate(struct heap_walk *heap, int32_t (*callback)(uintptr_t, void *))
{
    if (COM_CALL(heap->info, INFO_ENUMERATE_GC_HEAP_OBJECTS, callback, heap) < 0)
        heap->is_lost = true;
}

static bool finish(struct heap_walk *heap)
{
    census_settle_all(&heap->known->census);
    if (heap->calls)
        calls_end_walk(heap->calls);
    heap->walk->summary.free_bytes = (int64_t)heap->known->free_bytes;
    if (heap->uses_api)
        heap->note = "read through the runtime's API, which makes the pause longer";
    return !heap->is_lost && heap->walk->state == WALK_OK;
}

/* --- Where the runtime has no walk --- */

static bool find_object_ranges(struct heap_walk *heap, const struct clr *clr)
{
    if (!clr_gc_is_at_rest(clr) || !list_regions(heap, clr))
        return false;
    struct object_ranges ranges = {
        .items = heap->ranges, .count = heap->range_count, .capacity = MAX_HEAP_RANGES};
    if (!clr_object_ranges_make(clr, heap->first_thread, &ranges))
        return false;
    heap->range_count = ranges.count;
    heap->known->free_bytes += ranges.unused_bytes;
    for (uint32_t i = 0; i < heap->range_count; i++)
        note_region(heap, &heap->ranges[i]);
    return true;
}

static bool walk_unaided(struct heap_walk *heap)
{
    struct own_memory memory;
    struct class_memory classes;
    own_memory_open(&memory, heap->layout);
    class_memory_open(&classes, &memory.clr);
    heap->class_checker = &classes.clr;
    heap->knows_ranges = true;
    heap->is_lost = !find_object_ranges(heap, &memory.clr);
    if (!heap->is_lost)
        range_walk(heap);
    heap->class_checker = NULL;
    own_memory_close(&memory);
    return finish(heap);
}

/* --- In our own suspension --- */

bool heap_walk_suspended(struct heap_walk *heap)
{
    if (heap->is_unaided)
        return walk_unaided(heap);
    heap->is_enumerated = true;
    bool is_floor = heap->walk->request.flags & TAKE_FLOOR;
    enumerate(heap, is_floor ? on_object_do_nothing : on_first_object);
    if (!is_floor && !heap->knows_ranges && !heap->is_lost) {
        heap->note = "walked by the runtime, as the GC's regions were not found, "
                     "which makes the pause longer";
        enumerate(heap, heap->uses_api || heap->wants_values ? on_object_visit_slowly
                        : heap->is_full                      ? on_full_object
                                                             : on_census_object);
    }
    return finish(heap);
}

/* --- At the end of a collection --- */

void heap_walk_find_ranges(struct heap_walk *heap)
{
    heap->knows_ranges = true;
    heap->is_lost = COM_CALL(heap->info, INFO_GET_GENERATION_BOUNDS, MAX_HEAP_RANGES,
                             &heap->range_count, heap->ranges) < 0 ||
                    !add_frozen_ranges(heap);
}

bool heap_walk_after_gc(struct heap_walk *heap)
{
    if (!heap->is_lost)
        walk_ranges(heap);
    return finish(heap);
}

/* --- Once more --- */

bool heap_walk_again(struct heap_walk *heap, int32_t (*visit)(uintptr_t object, void *context),
                     void *context)
{
    if (heap->is_enumerated)
        return COM_CALL(heap->info, INFO_ENUMERATE_GC_HEAP_OBJECTS, visit, context) >= 0;
    for (uint32_t i = 0; i < heap->range_count; i++) {
        uintptr_t object = heap->ranges[i].start, end = object + heap->ranges[i].size;
        for (; object < end; object += object_stride(object_size(object, object_class(object)))) {
            prefetch_objects_after(object);
            visit(object, context);
        }
    }
    return true;
}
