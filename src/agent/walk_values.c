#include "agent/walk_values.h"

/* Which slots of a span are wanted, for a stretch of whole pairs after which that repeats. */
struct pattern {
    uint64_t wanted, length;
};

static struct pattern pattern_of(struct value_span span)
{
    uint32_t step = span.period % 2 ? 2 * span.period : span.period;
    if (!span.references || !step || step > VALUE_MAX_PERIOD)
        return (struct pattern){UINT64_MAX, VALUE_MAX_PERIOD};
    uint64_t element = ~span.references & UINT64_MAX >> (VALUE_MAX_PERIOD - span.period);
    uint64_t block = element | element << (step - span.period);
    struct pattern pattern = {0};
    for (; pattern.length + step <= VALUE_MAX_PERIOD && pattern.length < span.count;
         pattern.length += step)
        pattern.wanted |= block << pattern.length;
    return pattern;
}

/* As `words_put`, but for exactly `count` words, which is from 1 to 64. */
static inline uint8_t *put_stretch(uint8_t *at, const uint64_t *words, uint64_t wanted,
                                   uint64_t count)
{
    wanted &= UINT64_MAX >> (VALUE_MAX_PERIOD - count);
    at = word_packer.can_shuffle ? words_put(at, words, wanted)
                                 : words_put_portably(at, words, wanted);
    for (uint64_t sent = wanted ? (highest_bit(wanted) | 1) + 1 : 0; sent < count; sent += 2)
        *at++ = PAIR_OF_ZEROS;
    return at;
}

void walk_add_values(struct walk *walk, struct object_cursor *cursor, const uint64_t *object,
                     struct value_span span)
{
    enum {
        ROOM = 2 * WALK_ITEM_SIZE + VALUE_MAX_PERIOD / 2 * PAIR_MAX_SIZE,
        PREFETCHED_SLOTS = 256,
        SLOTS_PER_LINE = 8,
    };
    if (span.period && span.references == UINT64_MAX >> (VALUE_MAX_PERIOD - span.period))
        span.count = 0;
    struct pattern pattern = pattern_of(span);
    uint8_t *at = cursor->at;
    if (walk->object_limit - at < ROOM)
        at = walk_make_room(walk, at, ROOM);
    at = varint_put(at, span.count);
    if (span.count)
        at = varint_put(varint_put(at, span.first), span.length);

    const uint64_t *slots = object + span.first;
    for (uint64_t left = span.count, count; left; left -= count, slots += count) {
        if (unlikely(walk->object_limit - at < ROOM)) {
            at = walk_make_room(walk, at, ROOM);
            if (walk->state != WALK_OK)
                break;
        }
        count = left < pattern.length ? left : pattern.length;
        for (uint64_t i = 0; i < count; i += SLOTS_PER_LINE)
            __builtin_prefetch(slots + i + PREFETCHED_SLOTS);
        at = put_stretch(at, slots, pattern.wanted, count);
    }
    cursor->at = at;
}

struct usual_form walk_declare_shape_with_values(struct walk *walk, uint32_t number, uint64_t size,
                                                 uint32_t references, uint32_t value_slots)
{
    struct usual_form form = walk_declare_shape(walk, number, size, references);
    walk->stream.at =
        varint_put(walk_make_room(walk, walk->stream.at, VARINT_MAX_SIZE), value_slots);
    return form;
}
