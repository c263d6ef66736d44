/* Writing any object by its class's description, for the agent and for src/dump alike. All of it
 * may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_OBJECT_WRITER_H
#define HEAPDB_CORECLR_OBJECT_WRITER_H

#include "agent/coreclr/host/own_objects.h"
#include "agent/walk_values.h"
#include "clr/regions.h"

/* `generation` is that of a `struct generation_range`, or -1. */
static inline void object_set_place(struct walk *walk, int generation)
{
    if (generation == GENERATION_FROZEN)
        walk_set_place(walk, GENERATION_UNKNOWN, SPACE_FROZEN);
    else if (generation == GENERATION_LARGE || generation == GENERATION_PINNED)
        walk_set_place(walk, 2, generation == GENERATION_LARGE ? SPACE_LARGE : SPACE_PINNED);
    else if (generation >= 0 && generation <= 2)
        walk_set_place(walk, generation, SPACE_SMALL);
    else
        walk_set_place(walk, GENERATION_UNKNOWN, SPACE_UNKNOWN);
}

static inline bool mark_reference(void *context, uint64_t offset)
{
    struct value_span *span = context;
    uint64_t slot = offset / 8 - span->first;
    if (slot >= span->period)
        return false;
    span->references |= UINT64_C(1) << slot;
    return true;
}

/* For a class without elements. False unless all of its fields fit in a shape. */
static inline bool class_find_shape(const struct method_table *class, uint32_t *references)
{
    struct value_span whole = {.period = SHAPE_SLOTS};
    bool fits = class->base_size - OBJECT_HEADER_SIZE <= SHAPE_SLOTS * sizeof(uintptr_t) &&
                class_visit_references(class, class->base_size, mark_reference, &whole);
    *references = (uint32_t)whole.references;
    return fits;
}

/* For any object but a string. The last three matter only for an array. */
static inline struct value_span class_value_span(const struct method_table *class, uint64_t size,
                                                 uint32_t length, uint32_t most_elements,
                                                 bool knows_references)
{
    uint64_t slot_count = (object_stride(size) - OBJECT_HEADER_SIZE) / 8;
    uint32_t element_size = class_element_size(class);
    if (!element_size)
        return (struct value_span){.first = 1, .count = slot_count - 1};

    struct value_span span = value_span_of_array(class->base_size - OBJECT_HEADER_SIZE,
                                                 element_size, length, most_elements);
    /* In a walk through the API, only the size is sure. */
    if (span.first + span.count > slot_count)
        return (struct value_span){0};
    if (knows_references && element_size / 8 <= VALUE_MAX_PERIOD) {
        span.period = element_size / 8;
        class_visit_references(class, class_instance_size(class, 1), mark_reference, &span);
    }
    return span;
}

/* Arrays up to this size are spared the divisions that set `walk_add_runs` up. */
enum { SMALL_ARRAY_SIZE = 256 };

struct direct_references {
    struct walk *walk;
    uintptr_t object;
    struct object_cursor cursor;
};

static inline __attribute__((always_inline)) bool write_reference(void *context, uint64_t offset)
{
    struct direct_references *writer = context;
    prefetch_objects_after(writer->object + offset);
    return walk_add_ref(writer->walk, &writer->cursor, (int64_t)(offset / 8),
                        word_at(writer->object + offset));
}

/* Follows `walk_begin_object`. `object` is where this process sees it. */
static inline __attribute__((always_inline)) void
object_end_with_references(struct walk *walk, struct object_cursor cursor,
                           const struct method_table *class, uintptr_t object, uint64_t size)
{
    struct direct_references writer = {.walk = walk, .object = object, .cursor = cursor};
    struct reference_runs runs = {0};
    if (size > SMALL_ARRAY_SIZE)
        runs = class_reference_runs(class, size);
    if (runs.length && runs.length <= WALK_LONGEST_RUN)
        walk_add_runs(walk, &writer.cursor, pointer_to(object), runs);
    else
        class_visit_references(class, size, write_reference, &writer);
    walk_end_object(walk, &writer.cursor);
}

#endif
