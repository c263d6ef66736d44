#include "agent/mono/heap.h"

#include <mono/metadata/appdomain.h>
#include <mono/metadata/mono-gc.h>
#include <setjmp.h>
#include <string.h>

#include "agent/mono/quick_counts.h"
#include "agent/mono/sgen.h"

/* A block of the old space. No such stretch of addresses is shared between spaces. */
enum { BLOCK_BITS = 14, BLOCKS_BETWEEN_CLOCK_READS = 16, CALLS_BETWEEN_CLOCK_READS = 512 };

/* The runtime's walk goes through the nursery, the old space and the large objects, in that order.
 * It cannot be told to stop, but it holds no lock, so the callback jumps out of it. An object with
 * many references comes in several calls, with a size of 0 after the first. */
struct visit {
    struct heap_classes classes;
    uintptr_t block;       /* that the last object started in */
    struct tally *tallies; /* for the objects of that block */
    struct walk *walk;
    struct calls *calls;
    struct object_cursor last; /* of the object that the last call was for */
    const struct sgen *sgen;   /* with `report`: for a full walk on a known build */
    struct sgen_report *report;
    uint64_t small_blocks, small_bytes; /* the bytes are known from the first large object on */
    struct tally *young, *old, *large;  /* in place of a walk, like the next two */
    uint64_t deadline_ns;
    bool is_late;
    uint32_t continuations;
    jmp_buf way_out;
};

static bool is_ephemeron_array(MonoClass *klass)
{
    return mono_class_get_image(klass) == mono_get_corlib() &&
           strcmp(mono_class_get_name(klass), "Ephemeron[]") == 0;
}

/* The runtime gives the low 32 bits, which an array can outgrow. What it has beyond its elements,
 * its bounds, is small enough to be found from those. */
uint64_t heap_ask_size(MonoObject *object)
{
    uint32_t low_bits = mono_object_get_size(object);
    MonoClass *klass = mono_vtable_class(*(MonoVTable **)object);
    if (!mono_class_get_rank(klass))
        return low_bits;
    uint64_t elements =
        (uint64_t)mono_array_element_size(klass) * heap_read_length(object, ARRAY_LENGTH_OFFSET);
    return elements + (uint32_t)(low_bits - elements);
}

static uint32_t most_elements(MonoClass *array)
{
    MonoClass *element = mono_class_get_element_class(array);
    if (!mono_class_is_valuetype(element) || is_ephemeron_array(array))
        return 0;
    unsigned type = (unsigned)mono_type_get_type(mono_class_get_type(element));
    return value_type_size(type) || mono_class_is_enum(element) ? VALUE_KEPT_PRIMITIVES
                                                                : ALL_ELEMENTS;
}

uint64_t heap_learn_size(struct shape *shape, MonoObject *object)
{
    uint64_t size = heap_ask_size(object);
    if (shape->kind != SHAPE_UNKNOWN)
        return size;
    MonoClass *klass = mono_object_get_class(object);
    int type = mono_type_get_type(mono_class_get_type(klass));
    if (type == MONO_TYPE_ARRAY) {
        *shape = (struct shape){.kind = SHAPE_WITH_BOUNDS,
                                .most_elements = most_elements(klass),
                                .bounded_element_size = (uint32_t)mono_array_element_size(klass)};
    } else if (type == MONO_TYPE_SZARRAY) {
        *shape = (struct shape){.base_size = ARRAY_DATA_OFFSET,
                                .element_size = (uint32_t)mono_array_element_size(klass),
                                .length_offset = ARRAY_LENGTH_OFFSET,
                                .most_elements = most_elements(klass),
                                .kind = is_ephemeron_array(klass) ? SHAPE_EPHEMERONS : SHAPE_PLAIN};
    } else if (type == MONO_TYPE_STRING) {
        *shape = (struct shape){.base_size = STRING_DATA_OFFSET + sizeof(uint16_t),
                                .element_size = sizeof(uint16_t),
                                .length_offset = STRING_LENGTH_OFFSET,
                                .kind = SHAPE_STRING};
    } else {
        *shape = (struct shape){.base_size = (uint32_t)size, .kind = SHAPE_PLAIN};
    }
    return size;
}

static inline bool enters_block(struct visit *visit, const MonoObject *object)
{
    uintptr_t last = visit->block;
    visit->block = (uintptr_t)object >> BLOCK_BITS;
    return visit->block != last;
}

static void run(struct visit *visit, MonoGCReferences callback)
{
    if (!setjmp(visit->way_out))
        mono_gc_walk_heap(0, callback, visit);
}

struct tally heap_total(const struct walk *walk)
{
    struct tally total = {0};
    for (uint32_t number = 1, limit = class_table_limit(walk->classes); number < limit; number++) {
        total.count += walk->tallies[number].count;
        total.bytes += walk->tallies[number].bytes;
    }
    return total;
}

/* A block holds at most a thousand objects, so this is also the time to look at the clock. */
static __attribute__((noinline)) void begin_block(struct visit *visit, MonoObject *object,
                                                  uintptr_t slot_size)
{
    struct walk *walk = visit->walk;
    bool is_large = slot_size > SGEN_LARGEST_SMALL_OBJECT;
    if (!is_large) {
        visit->small_blocks++;
    } else if (!visit->small_bytes) {
        quick_counts_settle(&visit->classes, visit->tallies);
        visit->small_bytes = heap_total(walk).bytes;
    }
    if ((is_large || visit->small_blocks % BLOCKS_BETWEEN_CLOCK_READS == 0) &&
        !walk_may_go_on(walk))
        longjmp(visit->way_out, 1);
    if (walk->request.flags & TAKE_FULL)
        walk_set_place(walk, mono_gc_get_generation(object) == 0 ? 0 : 2,
                       is_large ? SPACE_LARGE : SPACE_SMALL);
}

/* In place of a walk. The nursery is always counted whole. */
static void mind_the_deadline(struct visit *visit)
{
    visit->is_late = visit->tallies != visit->young && agent_now() > visit->deadline_ns;
    if (visit->is_late)
        longjmp(visit->way_out, 1);
}

/* Only a huge array comes in so many calls. */
static void mind_the_clock(struct visit *visit)
{
    if (++visit->continuations % CALLS_BETWEEN_CLOCK_READS)
        return;
    if (!visit->walk)
        mind_the_deadline(visit);
    else if (!walk_may_go_on(visit->walk))
        longjmp(visit->way_out, 1);
}

static __attribute__((noinline)) void choose_tallies(struct visit *visit, MonoObject *object,
                                                     uintptr_t slot_size)
{
    bool is_large = slot_size > SGEN_LARGEST_SMALL_OBJECT;
    struct tally *tallies = is_large ? visit->large : visit->old;
    if (mono_gc_get_generation(object) == 0)
        tallies = visit->young;
    if (tallies != visit->tallies)
        quick_counts_settle(&visit->classes, visit->tallies);
    visit->tallies = tallies;
    if (!visit->tallies)
        longjmp(visit->way_out, 1);
    if (is_large || ++visit->small_blocks % BLOCKS_BETWEEN_CLOCK_READS == 0)
        mind_the_deadline(visit);
}

static __attribute__((noinline)) void count_first_of_block(MonoObject *object, size_t slot_size,
                                                           struct visit *visit)
{
    (visit->walk ? begin_block : choose_tallies)(visit, object, slot_size);
    quick_counts_add(&visit->classes, visit->tallies, object);
}

static inline void count_object(MonoObject *object, size_t slot_size, void *context)
{
    struct visit *visit = context;
    if (unlikely(enters_block(visit, object)))
        count_first_of_block(object, slot_size, visit);
    else
        quick_counts_add(&visit->classes, visit->tallies, object);
}

static int count_reported_object(MonoObject *object, MonoClass *klass, uintptr_t slot_size,
                                 uintptr_t count, MonoObject **targets, uintptr_t *offsets,
                                 void *context)
{
    (void)klass, (void)count, (void)targets, (void)offsets;
    if (likely(slot_size))
        count_object(object, slot_size, context);
    else
        mind_the_clock(context);
    return 0;
}

static void run_census(struct visit *visit)
{
    if (!sgen_find())
        run(visit, count_reported_object);
    else if (!setjmp(visit->way_out))
        sgen_each_object(sgen_find(), count_object, visit);
    quick_counts_settle(&visit->classes, visit->tallies);
}

bool heap_census(struct heap_classes classes, struct tally *young, struct tally *old,
                 struct tally *large, uint64_t deadline_ns)
{
    struct visit visit = {
        .classes = classes, .young = young, .old = old, .large = large, .deadline_ns = deadline_ns};
    run_census(&visit);
    return !visit.is_late;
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
    visit->last = cursor;
    walk_end_object(walk, &cursor);
}

static inline struct value_span span_of_array(const struct shape *shape, const MonoObject *array)
{
    return value_span_of_array(ARRAY_DATA_OFFSET, shape->element_size + shape->bounded_element_size,
                               heap_read_length(array, ARRAY_LENGTH_OFFSET), shape->most_elements);
}

static struct value_span span_of(const struct visit *visit, const struct shape *shape,
                                 const MonoObject *object)
{
    if (!shape->element_size && shape->kind != SHAPE_WITH_BOUNDS)
        return (struct value_span){.first = OBJECT_HEADER_SIZE / 8,
                                   .count = (shape->base_size + 7 - OBJECT_HEADER_SIZE) / 8};
    struct value_span span = span_of_array(shape, object);
    struct sgen_element element = {0};
    if (visit->sgen && span.count)
        element = sgen_element_of(object);
    if (element.slots && element.slot_count <= VALUE_MAX_PERIOD) {
        span.period = element.slot_count;
        span.references = element.slots;
    }
    return span;
}

static int record_object(MonoObject *object, MonoClass *klass, uintptr_t slot_size, uintptr_t count,
                         MonoObject **targets, uintptr_t *offsets, void *context)
{
    (void)klass;
    struct visit *visit = context;
    struct walk *walk = visit->walk;
    uintptr_t address = (uintptr_t)object;
    if (unlikely(!slot_size)) {
        mind_the_clock(visit);
        /* Goes on over the 0 that closed the object. */
        add_references(visit, visit->last, count, targets, offsets);
        return 0;
    }

    if (unlikely(enters_block(visit, object)))
        begin_block(visit, object, slot_size);
    uint32_t number = heap_class_number(visit->classes, object);
    struct shape *shape = &visit->classes.shapes[number];
    uint64_t size = heap_object_size(shape, object);
    visit->tallies[number].count++;
    visit->tallies[number].bytes += size;
    if (unlikely(!number))
        longjmp(visit->way_out, 1);
    if (unlikely(shape->kind == SHAPE_EPHEMERONS))
        add_ephemerons(walk, object);
    calls_note(visit->calls, object, number);

    if (unlikely(walk->request.flags & TAKE_STRINGS) && shape->kind == SHAPE_STRING) {
        walk_add_string(walk, number, address, size,
                        (const uint16_t *)(address + STRING_DATA_OFFSET),
                        heap_read_length(object, STRING_LENGTH_OFFSET));
        return 0;
    }
    struct object_cursor cursor = walk_begin_object(walk, number, address, size);
    if (unlikely(walk->request.flags & TAKE_VALUES)) {
        /* A copy, so that the cursor of a walk without values stays in registers. */
        struct object_cursor after = cursor;
        walk_add_values(walk, &after, (const uint64_t *)object, span_of(visit, shape, object));
        cursor = after;
    }
    add_references(visit, cursor, count, targets, offsets);
    return 0;
}

static struct usual_form find_form(struct walk *walk, struct shape *shape, uint32_t number,
                                   const MonoObject *object)
{
    uint32_t slots = 0;
    bool has_text = shape->kind == SHAPE_STRING && (walk->request.flags & TAKE_STRINGS);
    bool has_values = walk->request.flags & TAKE_VALUES;
    if (has_values && !word_packer.can_shuffle)
        return (struct usual_form){0};
    if (has_text && has_values)
        return walk_text_form(number);
    if (has_text || (shape->kind != SHAPE_PLAIN && shape->kind != SHAPE_STRING) ||
        !sgen_reference_slots(object, &slots))
        return (struct usual_form){0};
    if (shape->element_size)
        return walk_plain_form(number);
    if (!has_values)
        return walk_declare_shape(walk, number, shape->base_size, slots);
    if (shape->base_size > SHAPE_SLOTS * sizeof(uint64_t))
        return (struct usual_form){0};
    uint32_t value_slots =
        value_slots_between(OBJECT_HEADER_SIZE / 8, (shape->base_size + 7) / 8, slots);
    shape->values = shaped_values_of(value_slots);
    memset(shape->habits, PAIR_OF_ZEROS, sizeof shape->habits);
    return walk_declare_shape_with_values(walk, number, shape->base_size, slots, value_slots);
}

/* The runtime would go through its nulls with no call in which to look at the clock. */
static void record_long_array(struct visit *visit, MonoObject *array, size_t slot_size,
                              struct sgen_element element)
{
    struct walk *walk = visit->walk;
    record_object(array, NULL, slot_size, 0, NULL, NULL, visit);
    struct object_cursor cursor = visit->last;
    const uint64_t *slots = (const uint64_t *)array;
    int64_t first = ARRAY_DATA_OFFSET / 8;
    for (uint32_t left = heap_read_length(array, ARRAY_LENGTH_OFFSET); left; left--) {
        for (uint64_t bits = element.slots; bits; bits &= bits - 1) {
            int64_t slot = first + __builtin_ctzll(bits);
            if (!walk_add_ref(walk, &cursor, slot, slots[slot]))
                longjmp(visit->way_out, 1);
        }
        first += element.slot_count;
    }
    walk_end_object(walk, &cursor);
}

/* Mostly has the runtime find the references, and call `record_object`. */
static __attribute__((noinline)) void record_unusual_object(struct visit *visit, MonoObject *object,
                                                            size_t slot_size, uint32_t number)
{
    struct shape *shape = &visit->classes.shapes[number];
    struct sgen_element element = {0};
    if (slot_size > SGEN_LARGEST_SMALL_OBJECT)
        element = sgen_element_of(object);
    if (element.slots)
        record_long_array(visit, object, slot_size, element);
    else
        visit->sgen->report_object(object, slot_size, visit->report);
    if (visit->tallies[number].count == 1) {
        shape->form = find_form(visit->walk, shape, number, object);
        shape->has_call_notes = calls_want(visit->calls, object, number);
    }
}

/* NULL if the object must take the slow path after all. */
static inline uint8_t *put_with_values(uint8_t *at, struct shape *shape, const MonoObject *object,
                                       uint64_t size)
{
    const uint64_t *slots = (const uint64_t *)object;
    if (!shape->element_size)
        return walk_put_shaped_by_habit(at, shape->form, shape->values, shape->habits, slots);
    if (shape->kind == SHAPE_STRING)
        return walk_put_text(at, shape->form, size,
                             (const uint16_t *)((uintptr_t)object + STRING_DATA_OFFSET),
                             heap_read_length(object, STRING_LENGTH_OFFSET));
    return walk_put_plain_with_values(at, shape->form, size, slots, span_of_array(shape, object));
}

static inline __attribute__((always_inline)) void
record_directly(MonoObject *object, size_t slot_size, struct visit *visit, bool has_values)
{
    struct walk *walk = visit->walk;
    if (unlikely(enters_block(visit, object)))
        begin_block(visit, object, slot_size);
    uint32_t number = heap_class_number(visit->classes, object);
    struct shape *shape = &visit->classes.shapes[number];
    struct tally *tally = &visit->tallies[number];
    uint64_t size = heap_plain_size(shape, object);
    if (unlikely(!tally->count || !shape->form.head || size >= WALK_USUAL_SIZE_LIMIT)) {
        record_unusual_object(visit, object, slot_size, number);
        return;
    }
    /* Only arrays and strings can yet turn to the slow path, so none is noted twice. */
    if (unlikely(shape->has_call_notes))
        calls_note(visit->calls, object, number);
    uint8_t *at = walk_room_for_usual(walk, (uintptr_t)object);
    at = has_values            ? put_with_values(at, shape, object, size)
         : shape->element_size ? walk_put_plain(at, shape->form, size)
                               : walk_put_shaped(at, shape->form, (const uint64_t *)object);
    if (has_values && unlikely(!at)) {
        record_unusual_object(visit, object, slot_size, number);
        return;
    }
    tally->count++;
    tally->bytes += size;
    walk_end_usual(walk, at, (uintptr_t)object + ((size + 7) & ~UINT64_C(7)));
}

static void record_bare_object(MonoObject *object, size_t slot_size, void *visit)
{
    record_directly(object, slot_size, visit, false);
}

static void record_with_values(MonoObject *object, size_t slot_size, void *visit)
{
    record_directly(object, slot_size, visit, true);
}

static void run_full(struct visit *visit)
{
    struct sgen_report report = {.context = visit, .callback = record_object};
    visit->sgen = sgen_find();
    visit->report = &report;
    if (!visit->sgen)
        run(visit, record_object);
    else if (!setjmp(visit->way_out))
        sgen_each_object(visit->sgen,
                         visit->walk->request.flags & TAKE_VALUES ? record_with_values
                                                                  : record_bare_object,
                         visit);
    visit->report = NULL;
    calls_end_walk(visit->calls);
}

static int ignore_object(MonoObject *object, MonoClass *klass, uintptr_t slot_size, uintptr_t count,
                         MonoObject **targets, uintptr_t *offsets, void *context)
{
    (void)object, (void)klass, (void)slot_size, (void)count, (void)targets, (void)offsets;
    (void)context;
    return 0;
}

void heap_walk(struct heap_classes classes, struct walk *walk, struct calls *calls)
{
    struct visit visit = {
        .classes = classes, .tallies = walk->tallies, .walk = walk, .calls = calls};
    if (walk->request.flags & TAKE_FLOOR) {
        run(&visit, ignore_object);
        return;
    }
    if (!walk_may_go_on(walk))
        return;
    if (walk->request.flags & TAKE_FULL)
        run_full(&visit);
    else
        run_census(&visit);
    uint64_t room = visit.small_blocks << BLOCK_BITS;
    uint64_t used = visit.small_bytes ? visit.small_bytes : heap_total(walk).bytes;
    walk->summary.free_bytes = room > used ? (int64_t)(room - used) : 0;
}
