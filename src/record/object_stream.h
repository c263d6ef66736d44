/* Reading the object stream of wire/objects.h from the frames that carried it, in any order.
 *
 * The calls for each object and reference do not fail: they stop, and `object_stream_check` says
 * whether that was for a fault. */
#ifndef HEAPDB_RECORD_OBJECT_STREAM_H
#define HEAPDB_RECORD_OBJECT_STREAM_H

#include "record/link.h"
#include "wire/values.h"
#include "wire/varint.h"
#include "wire/wire.h"

struct stream_piece {
    uint64_t position; /* in the stream */
    struct frame frame;
};

struct streamed_shape {
    uint32_t size; /* 0 until it is declared */
    uint32_t slots, value_slots;
};

/* The words that an object has under TAKE_VALUES. */
struct streamed_words {
    uint64_t next_slot, end_slot;
    uint64_t pair[2];
    bool is_mid_pair;   /* `next_slot` is the second of `pair` */
    uint32_t length;    /* of an array */
    uint64_t last_word; /* of the slot before `next_slot` */
};

/* Zero-initialise all but `spool`. */
struct object_stream {
    struct spool *spool;
    struct stream_piece *pieces;
    size_t piece_count, piece_capacity;
    uint64_t size;
    bool has_values; /* set before the first read */

    uint8_t *window;
    const uint8_t *at, *end;
    uint64_t end_position; /* of `end`, in the stream */
    size_t read_size;      /* small after a seek, and growing while reading goes straight on */

    struct streamed_shape *shapes; /* by class number */
    uint64_t previous_end;
    uint8_t generation, space;
    bool has_failed;
    struct error failure;
};

struct streamed_object {
    uint64_t position, address, size;
    uint32_t class_number;
    enum object_form form;
    uint32_t slots_left;   /* of OBJECT_SHAPED */
    uint64_t slot, target; /* of the reference that was read last */
    struct streamed_words words;
    /* Of OBJECT_TEXT: */
    bool is_ascii; /* and whole: `kept_text` has a byte for each character, and there is no hash */
    uint32_t text_length, kept_length;
    uint64_t text_hash;
    const uint8_t *kept_text; /* UTF-16; holds until the next call */
};

bool object_stream_add(struct object_stream *stream, const struct frame *frame,
                       struct error *error);
void object_stream_free(struct object_stream *stream);

/* Before the first read, too. The next object's address is right only from position 0; else the
 * caller knows it, and passes it to `object_stream_correct`. */
bool object_stream_seek(struct object_stream *stream, uint64_t position, struct error *error);

static inline void object_stream_correct(struct object_stream *stream,
                                         struct streamed_object *object, uint64_t address)
{
    object->address = object->target = address;
    stream->previous_end = address + ((object->size + 7) & ~UINT64_C(7));
}

/* False at the end. An object's words are read or skipped, and then all of its references are read,
 * before the next object. */
bool object_stream_next(struct object_stream *stream, struct streamed_object *object);

bool object_stream_check(const struct object_stream *stream, struct error *error);

/* Reads the word of `next_slot`, which is below `end_slot`, into `last_word`. */
void object_stream_word(struct object_stream *stream, struct streamed_words *words);
void object_stream_skip_words(struct object_stream *stream, struct streamed_words *words);

uint64_t object_stream_long_number(struct object_stream *stream);

/* 0 after a fault. */
static inline uint64_t object_stream_number(struct object_stream *stream)
{
    if (stream->at != stream->end && *stream->at < 0x80)
        return *stream->at++;
    return object_stream_long_number(stream);
}

/* Makes sure that a whole distance is next. */
bool object_stream_await_distance(struct object_stream *stream);

/* 0 after a fault. */
static inline uint64_t object_stream_distance(struct object_stream *stream)
{
    if (stream->end - stream->at < DISTANCE_MAX_SIZE && !object_stream_await_distance(stream))
        return 0;
    const uint8_t *at = stream->at;
    stream->at += distance_size(at);
    return distance_get(at);
}

/* Reads the next one that is not null into `object->slot` and `target`. False after the last. */
static inline bool object_stream_reference(struct object_stream *stream,
                                           struct streamed_object *object)
{
    while (object->slots_left) {
        uint64_t distance = object_stream_distance(stream);
        object->slot = (uint64_t)__builtin_ctz(object->slots_left);
        object->target = object->address + SHAPED_ORIGIN + distance;
        object->slots_left &= object->slots_left - 1;
        if (distance)
            return true;
    }
    uint64_t step = object->form == OBJECT_LISTED ? object_stream_number(stream) : 0;
    if (step == 0)
        return false;
    object->slot += (uint64_t)zigzag_decode(step - 1);
    object->target += object_stream_distance(stream);
    return true;
}

#endif
