/* Walking SGen's heap. Everything here needs the world stopped, outside a collection's own work. */
#ifndef HEAPDB_AGENT_MONO_HEAP_H
#define HEAPDB_AGENT_MONO_HEAP_H

#include <mono/metadata/object.h>

#include "agent/mono/calls.h"
#include "agent/walk_values.h"

enum {
    OBJECT_HEADER_SIZE = 16,
    STRING_LENGTH_OFFSET = 16,
    STRING_DATA_OFFSET = 20,
    ARRAY_LENGTH_OFFSET = 24,
    ARRAY_DATA_OFFSET = 32,
};

enum shape_kind {
    SHAPE_UNKNOWN,
    SHAPE_WITH_BOUNDS, /* an array whose size only the runtime knows */
    SHAPE_PLAIN,
    SHAPE_STRING,
    SHAPE_EPHEMERONS, /* the entries of a ConditionalWeakTable */
};

/* How to get an object's own size. The runtime's walk gives that of its slot. */
struct shape {
    uint32_t base_size;
    uint32_t element_size; /* 0 unless it is a string or an array */
    uint32_t length_offset;
    enum shape_kind kind;
    struct usual_form form;          /* on a known build; set anew by each full walk */
    struct shaped_values values;     /* likewise */
    uint8_t habits[SHAPE_SLOTS / 2]; /* likewise; see `words_put_by_habit` */
    bool has_call_notes;             /* likewise */
    uint32_t most_elements;          /* of an array, whose values are kept */
    uint32_t bounded_element_size;   /* with SHAPE_WITH_BOUNDS */
};

struct heap_classes {
    struct class_table *table; /* by vtable */
    struct shape *shapes;      /* by class number */
    struct quick_counts *quick_counts;
};

/* Of any object whose header is whole, at any time. */
uint64_t heap_ask_size(MonoObject *object);

/* The slow path of `heap_object_size`. */
uint64_t heap_learn_size(struct shape *shape, MonoObject *object);

static inline uint32_t heap_class_number(struct heap_classes classes, const MonoObject *object)
{
    return class_table_number(classes.table, *(const uintptr_t *)object);
}

static inline uint32_t heap_read_length(const MonoObject *object, uint32_t offset)
{
    return *(const uint32_t *)((const char *)object + offset);
}

/* For the kinds from SHAPE_PLAIN on; the others give 0. */
static inline uint64_t heap_plain_size(const struct shape *shape, const MonoObject *object)
{
    return shape->base_size +
           (uint64_t)shape->element_size * heap_read_length(object, shape->length_offset);
}

static inline uint64_t heap_object_size(struct shape *shape, MonoObject *object)
{
    return unlikely(shape->kind < SHAPE_PLAIN) ? heap_learn_size(shape, object)
                                               : heap_plain_size(shape, object);
}

/* Counts one object whose header is whole; this may be done during a collection. Returns its
 * class's number. */
static inline uint32_t heap_count(struct heap_classes classes, struct tally *tallies,
                                  MonoObject *object)
{
    uint32_t number = heap_class_number(classes, object);
    tallies[number].count++;
    tallies[number].bytes += heap_object_size(&classes.shapes[number], object);
    return number;
}

/* Adds to the tallies. With `old` and `large` NULL, it looks at the nursery alone. False if it gave
 * up at the deadline, which it does not before the nursery is counted. */
bool heap_census(struct heap_classes classes, struct tally *young, struct tally *old,
                 struct tally *large, uint64_t deadline_ns);

/* Does what the walk's request asks for, until it is done or abandoned. A full one needs `calls`.
 */
void heap_walk(struct heap_classes classes, struct walk *walk, struct calls *calls);

/* Of what the walk has counted. This alone may be called at any time. */
struct tally heap_total(const struct walk *walk);

#endif
