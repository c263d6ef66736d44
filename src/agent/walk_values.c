#include "agent/walk_values.h"

void walk_add_values(struct walk *walk, struct object_cursor *cursor, const uint64_t *object,
                     struct value_span span)
{
    enum {
        ROOM = 2 * WALK_ITEM_SIZE + VALUE_MAX_PERIOD * WORD_MAX_SIZE,
        PREFETCHED_SLOTS = 256,
    };
    uint64_t period = span.period ? span.period : VALUE_MAX_PERIOD;
    uint64_t sent = ~span.references & UINT64_MAX >> (VALUE_MAX_PERIOD - period);
    uint8_t *at = cursor->at;
    if (walk->object_limit - at < ROOM)
        at = walk_make_room(walk, at, ROOM);
    span.count = sent ? span.count : 0;
    at = varint_put(at, span.count);
    if (span.count)
        at = varint_put(varint_put(varint_put(at, span.first), span.length), span.period);
    if (span.count && span.period)
        at = varint_put(at, span.references);

    const uint64_t *slots = object + span.first;
    for (uint64_t done = 0; done < span.count; done += period) {
        if (unlikely(walk->object_limit - at < ROOM)) {
            at = walk_make_room(walk, at, ROOM);
            if (walk->state != WALK_OK)
                break;
        }
        if (unlikely(span.count - done < period))
            sent &= (UINT64_C(1) << (span.count - done)) - 1;
        __builtin_prefetch(slots + done + PREFETCHED_SLOTS);
        for (uint64_t bits = sent; bits; bits &= bits - 1)
            at = word_put(at, slots[done + (unsigned)__builtin_ctzll(bits)]);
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
