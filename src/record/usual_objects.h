/* A quicker way through the records that make up most of an object stream: objects with a shape or
 * with no references, the space between them, and the references of arrays. Its state is small
 * enough for registers.
 *
 * It stops before anything else, and near the end of the bytes that the stream has at hand. The
 * calls of record/object_stream.h go on from there, and report any fault. */
#ifndef HEAPDB_RECORD_USUAL_OBJECTS_H
#define HEAPDB_RECORD_USUAL_OBJECTS_H

#include "record/object_stream.h"

enum {
    USUAL_REFERENCE_MAX_SIZE = 1 + DISTANCE_MAX_SIZE,
    USUAL_OBJECT_MAX_SIZE = 3 + SHAPE_SLOTS * DISTANCE_MAX_SIZE,
};

struct usual_reader {
    const uint8_t *at, *stop; /* a record that starts before `stop` is whole */
    const struct streamed_shape *shapes;
    uint64_t address; /* of the next object */
};

struct usual_object {
    uint32_t class_number, size;
    uint32_t slots;           /* a bit for each of its distances */
    const uint8_t *distances; /* which follow its head */
};

static inline const uint8_t *usual_stop(const struct object_stream *stream, ptrdiff_t record_size)
{
    return stream->end - stream->at < record_size ? stream->at : stream->end - record_size;
}

/* Between two objects. From the lower half of all addresses, it cannot reach their end. */
static inline struct usual_reader usual_objects_begin(const struct object_stream *stream)
{
    bool is_usual = !stream->has_values && stream->previous_end <= INT64_MAX;
    return (struct usual_reader){.at = stream->at,
                                 .stop = is_usual ? usual_stop(stream, USUAL_OBJECT_MAX_SIZE)
                                                  : stream->at,
                                 .shapes = stream->shapes,
                                 .address = stream->previous_end};
}

static inline void usual_objects_end(struct object_stream *stream,
                                     const struct usual_reader *reader)
{
    stream->at = reader->at;
    stream->previous_end = reader->address;
}

/* A varint of up to three bytes; 0 for a longer one. */
static inline uint32_t usual_number(const uint8_t **at)
{
    uint32_t number = *(*at)++;
    if (number < 1U << 7)
        return number;
    number += (*(*at)++ - 1U) << 7;
    if (number < 1U << 14)
        return number;
    number += (*(*at)++ - 1U) << 14;
    return number < 1U << 21 ? number : 0;
}

/* Passes a RECORD_FREE, or a RECORD_GAP that leads forward. `at` is after the head. */
static inline bool usual_space_pass(struct usual_reader *reader, uint32_t head, const uint8_t *at)
{
    uint32_t number = head == RECORD_FREE || head == RECORD_GAP ? usual_number(&at) : 0;
    if (number == 0 || (head == RECORD_GAP && zigzag_decode(number) < 0))
        return false;
    reader->address +=
        head == RECORD_GAP ? (uint64_t)zigzag_decode(number) * 8 : (number + 7) & ~7U;
    reader->at = at;
    return true;
}

/* Moves up to the next object, and looks at it. */
static inline bool usual_object_peek(struct usual_reader *reader, struct usual_object *object)
{
    const uint8_t *at;
    uint32_t head;
    do {
        at = reader->at;
        if (at >= reader->stop)
            return false;
        head = usual_number(&at);
    } while (head >> OBJECT_FORM_BITS == 0 && usual_space_pass(reader, head, at));
    uint32_t form = head % (1 << OBJECT_FORM_BITS);
    object->class_number = head >> OBJECT_FORM_BITS;
    if (object->class_number == 0 || object->class_number > WIRE_MAX_CLASSES)
        return false;
    if (form == OBJECT_SHAPED) {
        object->size = reader->shapes[object->class_number].size;
        object->slots = reader->shapes[object->class_number].slots;
    } else {
        object->size = form == OBJECT_PLAIN ? usual_number(&at) : 0;
        object->slots = 0;
    }
    object->distances = at;
    return object->size != 0;
}

/* `end` is that of its distances. */
static inline void usual_object_pass(struct usual_reader *reader, const struct usual_object *object,
                                     const uint8_t *end)
{
    reader->at = end;
    reader->address += (object->size + UINT64_C(7)) & ~UINT64_C(7);
}

/* Whether a reference of an OBJECT_LISTED is there, with a step of one byte before its distance.
 * `stop` is the `usual_stop` for USUAL_REFERENCE_MAX_SIZE. */
static inline bool usual_reference_is_at(const uint8_t *at, const uint8_t *stop)
{
    return at < stop && (int8_t)*at > 0;
}

#endif
