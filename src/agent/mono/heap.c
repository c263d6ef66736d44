#include "agent/mono/heap.h"

#include <mono/metadata/appdomain.h>
#include <mono/metadata/mono-gc.h>
#include <setjmp.h>
#include <string.h>

#include "agent/mono/sgen.h"

enum { PAGE_BITS = 12 };

/* The runtime's walk goes through the nursery, the old space and the large objects, in that order.
 * It cannot be told to stop, but it holds no lock, so the callback jumps out of it. An object with
 * many references comes in several calls, with a size of 0 after the first. */
struct visit {
    struct heap_classes classes;
    bool is_past_nursery;
    uintptr_t nursery_page; /* the last page that was found to be in the nursery */
    struct walk *walk;
    int64_t last_slot; /* of the object that the last call was for */
    struct tally *young, *old, *large;
    jmp_buf way_out;
};

static bool is_ephemeron_array(MonoClass *klass)
{
    return mono_class_get_image(klass) == mono_get_corlib() &&
           strcmp(mono_class_get_name(klass), "Ephemeron[]") == 0;
}

uint64_t heap_learn_size(struct shape *shape, MonoObject *object)
{
    uint64_t size = mono_object_get_size(object);
    if (shape->kind != SHAPE_UNKNOWN)
        return size;
    MonoClass *klass = mono_object_get_class(object);
    int type = mono_type_get_type(mono_class_get_type(klass));
    if (type == MONO_TYPE_ARRAY) {
        shape->kind = SHAPE_WITH_BOUNDS;
    } else if (type == MONO_TYPE_SZARRAY) {
        *shape = (struct shape){ARRAY_DATA_OFFSET, (uint32_t)mono_array_element_size(klass),
                                ARRAY_LENGTH_OFFSET,
                                is_ephemeron_array(klass) ? SHAPE_EPHEMERONS : SHAPE_PLAIN};
        /* The runtime gives a size in 32 bits, which an array can outgrow. */
        size = ARRAY_DATA_OFFSET +
               (uint64_t)shape->element_size * heap_read_length(object, ARRAY_LENGTH_OFFSET);
    } else if (type == MONO_TYPE_STRING) {
        *shape = (struct shape){STRING_DATA_OFFSET + sizeof(uint16_t), sizeof(uint16_t),
                                STRING_LENGTH_OFFSET, SHAPE_STRING};
    } else {
        *shape = (struct shape){.base_size = (uint32_t)size, .kind = SHAPE_PLAIN};
    }
    return size;
}

static inline bool is_young(struct visit *visit, MonoObject *object)
{
    if (visit->is_past_nursery)
        return false;
    if (unlikely((uintptr_t)object >> PAGE_BITS != visit->nursery_page)) {
        visit->nursery_page = (uintptr_t)object >> PAGE_BITS;
        visit->is_past_nursery = mono_gc_get_generation(object) != 0;
    }
    return !visit->is_past_nursery;
}

static void run(struct visit *visit, MonoGCReferences callback)
{
    if (!setjmp(visit->way_out))
        mono_gc_walk_heap(0, callback, visit);
}

static int count_by_space(MonoObject *object, MonoClass *klass, uintptr_t slot_size,
                          uintptr_t count, MonoObject **targets, uintptr_t *offsets, void *context)
{
    (void)klass, (void)count, (void)targets, (void)offsets;
    struct visit *visit = context;
    if (unlikely(!slot_size))
        return 0;
    if (is_young(visit, object))
        heap_count(visit->classes, visit->young, object);
    else if (!visit->old)
        longjmp(visit->way_out, 1);
    else
        heap_count(visit->classes,
                   slot_size > SGEN_LARGEST_SMALL_OBJECT ? visit->large : visit->old, object);
    return 0;
}

void heap_census(struct heap_classes classes, struct tally *young, struct tally *old,
                 struct tally *large)
{
    struct visit visit = {.classes = classes, .young = young, .old = old, .large = large};
    run(&visit, count_by_space);
}

static inline void mind_the_clock(struct visit *visit)
{
    if (unlikely(--visit->walk->countdown == 0) && !walk_may_go_on(visit->walk))
        longjmp(visit->way_out, 1);
}

static int count_object(MonoObject *object, MonoClass *klass, uintptr_t slot_size, uintptr_t count,
                        MonoObject **targets, uintptr_t *offsets, void *context)
{
    (void)klass, (void)count, (void)targets, (void)offsets;
    struct visit *visit = context;
    mind_the_clock(visit);
    if (likely(slot_size))
        heap_count(visit->classes, visit->walk->tallies, object);
    return 0;
}

/* The runtime's walk shows no references in these. A removed entry has no value. */
static void add_ephemerons(struct walk *walk, const MonoObject *array)
{
    const uintptr_t *pair = (const void *)((const char *)array + ARRAY_DATA_OFFSET);
    for (uint32_t left = heap_read_length(array, ARRAY_LENGTH_OFFSET); left; left--, pair += 2) {
        if (pair[0] && pair[1])
            walk_add_link(walk, SLOT_DEPENDENT, pair[0], pair[1]);
    }
}

static inline void add_references(struct visit *visit, struct object_cursor cursor, uintptr_t count,
                                  MonoObject **targets, const uintptr_t *offsets)
{
    struct walk *walk = visit->walk;
    for (uintptr_t i = 0; i < count; i++) {
        if (!walk_add_ref(walk, &cursor, (int64_t)(offsets[i] / 8), (uintptr_t)targets[i]))
            longjmp(visit->way_out, 1);
    }
    visit->last_slot = cursor.slot;
    walk_end_object(walk, &cursor);
}

static int record_object(MonoObject *object, MonoClass *klass, uintptr_t slot_size, uintptr_t count,
                         MonoObject **targets, uintptr_t *offsets, void *context)
{
    (void)klass;
    struct visit *visit = context;
    struct walk *walk = visit->walk;
    uintptr_t address = (uintptr_t)object;
    mind_the_clock(visit);
    if (unlikely(!slot_size)) {
        /* Goes on over the 0 that closed the object. */
        struct object_cursor reopened = {walk->stream.at - 1, address, visit->last_slot};
        add_references(visit, reopened, count, targets, offsets);
        return 0;
    }

    uint32_t number = heap_class_number(visit->classes, object);
    struct shape *shape = &visit->classes.shapes[number];
    uint64_t size = heap_object_size(shape, object);
    walk->tallies[number].count++;
    walk->tallies[number].bytes += size;
    if (unlikely(!number))
        longjmp(visit->way_out, 1);
    if (unlikely(shape->kind == SHAPE_EPHEMERONS))
        add_ephemerons(walk, object);

    walk_set_place(walk, is_young(visit, object) ? 0 : 2,
                   slot_size > SGEN_LARGEST_SMALL_OBJECT ? SPACE_LARGE : SPACE_SMALL);
    if (unlikely(walk->request.flags & TAKE_STRINGS) && shape->kind == SHAPE_STRING)
        walk_add_string(walk, number, address, size,
                        (const uint16_t *)(address + STRING_DATA_OFFSET),
                        heap_read_length(object, STRING_LENGTH_OFFSET));
    else
        add_references(visit, walk_begin_object(walk, number, address, size), count, targets,
                       offsets);
    return 0;
}

static int ignore_object(MonoObject *object, MonoClass *klass, uintptr_t slot_size, uintptr_t count,
                         MonoObject **targets, uintptr_t *offsets, void *context)
{
    (void)object, (void)klass, (void)slot_size, (void)count, (void)targets, (void)offsets;
    (void)context;
    return 0;
}

void heap_walk(struct heap_classes classes, struct walk *walk)
{
    struct visit visit = {.classes = classes, .walk = walk};
    if (walk->request.flags & TAKE_FLOOR)
        run(&visit, ignore_object);
    else if (walk_may_go_on(walk))
        run(&visit, walk->request.flags & TAKE_FULL ? record_object : count_object);
}
