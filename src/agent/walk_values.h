/* Writing objects under TAKE_VALUES (wire/values.h). All of it may run while the world is stopped.
 *
 * `walk_add_values` follows each `walk_begin_object`. The functions for usual objects take the
 * place of `walk_put_shaped` and `walk_put_plain`, and read no slot past USUAL_SLOTS_READ. */
#ifndef HEAPDB_AGENT_WALK_VALUES_H
#define HEAPDB_AGENT_WALK_VALUES_H

#include "agent/walk.h"
#include "agent/word_packer.h"

enum { VALUE_MAX_PERIOD = 64, USUAL_SLOTS_READ = SHAPE_SLOTS + WORDS_READ_BLINDLY };

/* The slots of an object that may hold primitives. */
struct value_span {
    uint64_t first, count;
    uint32_t length;     /* of an array */
    uint32_t period;     /* an element's slots, if `references` is known; else 0 */
    uint64_t references; /* a bit for each slot of an element that need not be sent */
};

/* For `most_elements`. */
#define ALL_ELEMENTS UINT32_MAX

static inline struct value_span value_span_of_array(uint64_t start, uint64_t element_size,
                                                    uint32_t length, uint32_t most_elements)
{
    uint64_t kept = length < most_elements ? length : most_elements;
    return (struct value_span){
        .first = start / 8, .count = (kept * element_size + 7) / 8, .length = length};
}

void walk_add_values(struct walk *walk, struct object_cursor *cursor, const uint64_t *object,
                     struct value_span span);

/* --- Usual objects, of which there are none without `word_packer.can_shuffle`. Those that return
 * NULL have left the object to the slow path. --- */

/* The slots from `first` up to `end`, at most SHAPE_SLOTS, that hold no reference. */
static inline uint32_t value_slots_between(uint32_t first, uint32_t end, uint32_t references)
{
    return (uint32_t)((UINT64_C(1) << end) - (UINT64_C(1) << first)) & ~references;
}

struct usual_form walk_declare_shape_with_values(struct walk *walk, uint32_t number, uint64_t size,
                                                 uint32_t references, uint32_t value_slots);

/* A shape's value slots, counted from the first of them. */
struct shaped_values {
    uint32_t first, wanted;
};

static inline struct shaped_values shaped_values_of(uint32_t value_slots)
{
    uint32_t first = (uint32_t)__builtin_ctz(value_slots | 1U << (SHAPE_SLOTS - 1));
    return (struct shaped_values){first, value_slots >> first};
}

static inline uint8_t *walk_put_shaped_by_habit(uint8_t *at, struct usual_form form,
                                                struct shaped_values values, uint8_t *habits,
                                                const uint64_t *object)
{
    at = words_put_by_habit(walk_put_usual_head(at, form), object + values.first, values.wanted,
                            habits);
    return walk_put_shaped_references(at, form, object);
}

/* For objects of many shapes in no order. It reads past the object's end. */
static inline uint8_t *walk_put_shaped_blindly(uint8_t *at, struct usual_form form,
                                               struct shaped_values values, const uint64_t *object)
{
    at = words_put_blindly(walk_put_usual_head(at, form), object + values.first, values.wanted);
    return walk_put_shaped_references(at, form, object);
}

static inline uint8_t *walk_put_plain_with_values(uint8_t *at, struct usual_form form,
                                                  uint64_t size, const uint64_t *object,
                                                  struct value_span span)
{
    if (unlikely(size >= WALK_USUAL_SIZE_LIMIT || span.first + span.count > SHAPE_SLOTS))
        return NULL;
    at = walk_put_plain(at, form, size);
    *at++ = (uint8_t)span.count;
    if (!span.count)
        return at;
    *at = (uint8_t)span.first;
    at = varint_put_short(at + 1, span.length);
    return words_put_all(at, object + span.first, span.count);
}

static inline bool usual_form_is_text(struct usual_form form)
{
    return form.head % (1 << OBJECT_FORM_BITS) == OBJECT_TEXT;
}

static inline uint8_t *walk_put_text(uint8_t *at, struct usual_form form, uint64_t size,
                                     const uint16_t *units, uint32_t length)
{
    if (unlikely(size > SHAPE_SLOTS * sizeof(uint64_t)))
        return NULL;
    return walk_put_ascii(walk_put_plain(at, form, size), units, length);
}

#endif
