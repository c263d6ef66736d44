#include "agent/coreclr/snapshot/api_visit.h"

#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/snapshot/calls.h"
#include "agent/coreclr/snapshot/known_classes.h"
#include "agent/coreclr/snapshot/object_values.h"

/* How many of an object's references are compared with the API's. */
enum { CHECKED_REFERENCES = 32, MAX_PLAUSIBLE_SERIES = 1 << 16 };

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

/* For a class's first object in a walk: checks the direct reading. Returns its loader, or 0. */
static uintptr_t meet_class(struct heap_walk *heap, uintptr_t object, uintptr_t class,
                            uint32_t number, uint64_t size)
{
    heap->uses_api =
        heap->uses_api || (uintptr_t)object_class(object) != class ||
        reported_size(object_size(object, object_class(object))) != reported_size(size);
    struct api_references expected = {.size = size};
    if (heap->is_full) {
        COM_CALL(heap->info, INFO_ENUMERATE_OBJECT_REFERENCES, object, gather_reference, &expected);
        heap->uses_api = heap->uses_api || !references_agree(object, &expected);
    }
    if (heap->checked_classes && !heap->uses_api)
        atomic_store_explicit(&heap->checked_classes[number], true, memory_order_release);
    return expected.loader;
}

static bool ask_api(struct com_object *info, uintptr_t object, uintptr_t *class, uint64_t *size)
{
    return COM_CALL(info, INFO_GET_CLASS_FROM_OBJECT, object, class) >= 0 &&
           COM_CALL(info, INFO_GET_OBJECT_SIZE2, object, size) >= 0;
}

bool api_read_object(struct com_object *info, uintptr_t object, uintptr_t *class, uint64_t *size)
{
    if (!ask_api(info, object, class, size))
        return false;
    /* It gives 0 for a collectible class once the GC has found its loader dead, though objects of
     * it may not be swept yet. It does so for free space too, which is no object. */
    if (!*class && object_class(object)->parent)
        *class = (uintptr_t)object_class(object);
    return true;
}

/* The class is 0 for free space, and for dead objects that the API passes off as such. */
static bool identify(struct heap_walk *heap, uintptr_t object, uintptr_t *class, uint64_t *size)
{
    /* A runtime that has no walk does not answer this outside a collection. */
    if (heap->class_checker) {
        *class = word_at(object);
        *size = object_size(object, class_at(*class));
        return true;
    }
    bool knows_objects = clr_knows(heap->layout, PART_OBJECTS);
    if (!(knows_objects ? api_read_object : ask_api)(heap->info, object, class, size) || !*size)
        heap->is_lost = true;
    return !heap->is_lost;
}

static bool visit_identified(struct heap_walk *heap, uintptr_t object, uintptr_t class,
                             uint64_t size)
{
    if (!class)
        return walk_tick(heap->walk);
    uint32_t number = walk_count(heap->walk, class, reported_size(size));
    if (!number)
        return false;
    bool is_first = heap->walk->tallies[number].count == 1;
    uintptr_t loader = is_first ? meet_class(heap, object, class, number, size) : 0;
    if (loader)
        walk_add_link(heap->walk, SLOT_LOADER, number, loader);
    bool is_string = heap->wants_strings && class_is_string(pointer_to(class));
    if (heap->is_full && (!heap->uses_api || is_string))
        return heap_walk_write_object(heap, object, number);
    if (heap->is_full) {
        struct api_references found = {.heap = heap, .size = size};
        calls_note(heap->calls, object, number);
        found.cursor = walk_begin_object(heap->walk, number, object, reported_size(size));
        if (heap->wants_values)
            walk_add_values(heap->walk, &found.cursor, pointer_to(object),
                            object_value_span(heap, object, size));
        /* A refusal must not pass for an object that refers to nothing. */
        heap->is_lost |= COM_CALL(heap->info, INFO_ENUMERATE_OBJECT_REFERENCES, object,
                                  write_api_reference, &found) < 0;
        walk_end_object(heap->walk, &found.cursor);
    }
    heap->walk->next_address = object + object_stride(size);
    return !heap->is_lost;
}

bool api_visit_object(struct heap_walk *heap, uintptr_t object)
{
    uintptr_t class = 0;
    uint64_t size = 0;
    return identify(heap, object, &class, &size) && visit_identified(heap, object, class, size);
}

uintptr_t api_check_class(struct heap_walk *heap, uintptr_t object)
{
    uintptr_t class = 0;
    uint64_t size = 0;
    if (!identify(heap, object, &class, &size) || !class)
        return 0;
    uint32_t number = class_table_number(heap->walk->classes, class);
    return number ? meet_class(heap, object, class, number, size) : 0;
}

void api_visit_ranges(struct heap_walk *heap)
{
    for (uint32_t i = 0; i < heap->range_count && !heap->is_lost; i++) {
        const struct generation_range *range = &heap->ranges[i];
        uintptr_t object = range->start, end = range->start + range->size, class = 0;
        heap_walk_set_place(heap, range->generation);
        for (uint64_t size = 0; object < end; object += object_stride(size)) {
            if (!identify(heap, object, &class, &size) ||
                !visit_identified(heap, object, class, size))
                return;
            heap->known->free_bytes += class ? 0 : object_stride(size);
        }
        heap->is_lost = object != end;
    }
}
