#include "record/object_stream.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
    SMALLEST_READ = 4 << 10,
    LARGEST_READ = 256 << 10,
    LARGEST_ITEM = WIRE_MAX_STRING_CHARS * 2,
};

#define MAX_OBJECT_SIZE (UINT64_C(1) << 40)

bool object_stream_add(struct object_stream *stream, const struct frame *frame, struct error *error)
{
    if (frame->size == 0)
        return true;
    if (!array_reserve(&stream->pieces, &stream->piece_capacity, stream->piece_count + 1, error))
        return false;
    stream->pieces[stream->piece_count++] =
        (struct stream_piece){.position = stream->size, .frame = *frame};
    stream->size += frame->size;
    return true;
}

void object_stream_free(struct object_stream *stream)
{
    free(stream->pieces);
    free(stream->window);
    free(stream->shapes);
    *stream = (struct object_stream){.spool = stream->spool};
}

bool object_stream_seek(struct object_stream *stream, uint64_t position, struct error *error)
{
    if (!stream->window) {
        /* A distance or pair is read with the bytes that follow it. */
        stream->window = calloc(LARGEST_READ + LARGEST_ITEM + PAIR_MAX_SIZE, 1);
        stream->shapes = calloc(WIRE_MAX_CLASSES + 1, sizeof *stream->shapes);
        if (!stream->window || !stream->shapes)
            return error_no_memory(error);
        stream->end = stream->window;
    }
    uint64_t window_position = stream->end_position - (uint64_t)(stream->end - stream->window);
    if (position >= window_position && position < stream->end_position) {
        stream->at = stream->window + (position - window_position);
    } else {
        stream->at = stream->end = stream->window;
        stream->end_position = position;
        stream->read_size = SMALLEST_READ;
    }
    stream->previous_end = 0;
    stream->generation = GENERATION_UNKNOWN;
    stream->space = SPACE_UNKNOWN;
    return true;
}

static const struct stream_piece *find_piece(const struct object_stream *stream, uint64_t position)
{
    size_t low = 0, high = stream->piece_count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        *(stream->pieces[middle].position <= position ? &low : &high) = middle;
    }
    return &stream->pieces[low];
}

/* It reads no further frame than it must, as the objects that follow may be in any other. */
__attribute__((noinline)) static void refill(struct object_stream *stream, size_t needed)
{
    size_t filled = (size_t)(stream->end - stream->at), goal = filled + stream->read_size;
    memmove(stream->window, stream->at, filled);
    while (filled < needed && stream->end_position < stream->size) {
        const struct stream_piece *piece = find_piece(stream, stream->end_position);
        size_t skipped = stream->end_position - piece->position;
        size_t size = piece->frame.size - skipped;
        size = size < goal - filled ? size : goal - filled;
        if (!spool_read(stream->spool, piece->frame.offset + skipped, stream->window + filled, size,
                        &stream->failure)) {
            stream->has_failed = true;
            filled = 0;
            break;
        }
        filled += size;
        stream->end_position += size;
    }
    stream->at = stream->window;
    stream->end = stream->window + filled;
    if (stream->read_size < LARGEST_READ)
        stream->read_size *= 2;
}

/* Has that many bytes ready, unless the stream ends first; returns how many are. */
static inline size_t make_ready(struct object_stream *stream, size_t size)
{
    if ((size_t)(stream->end - stream->at) < size && stream->end_position < stream->size &&
        !stream->has_failed)
        refill(stream, size);
    return (size_t)(stream->end - stream->at);
}

static bool fail(struct object_stream *stream)
{
    if (!stream->has_failed)
        link_malformed("object", &stream->failure);
    stream->has_failed = true;
    stream->at = stream->end;
    return false;
}

uint64_t object_stream_long_number(struct object_stream *stream)
{
    make_ready(stream, VARINT_MAX_SIZE);
    const uint8_t *at = stream->at;
    uint64_t value;
    if (!varint_get(&at, stream->end, &value))
        return fail(stream);
    stream->at = at;
    return value;
}

bool object_stream_await_distance(struct object_stream *stream)
{
    size_t ready = make_ready(stream, DISTANCE_MAX_SIZE);
    return (ready && ready >= distance_size(stream->at)) || fail(stream);
}

static bool read_place(struct object_stream *stream)
{
    uint64_t generation = object_stream_number(stream), space = object_stream_number(stream);
    if (generation > GENERATION_UNKNOWN || space > SPACE_UNKNOWN)
        return fail(stream);
    stream->generation = (uint8_t)generation;
    stream->space = (uint8_t)space;
    return true;
}

static bool read_shape(struct object_stream *stream)
{
    uint64_t number = object_stream_number(stream), size = object_stream_number(stream);
    uint64_t slots = object_stream_number(stream);
    uint64_t value_slots = stream->has_values ? object_stream_number(stream) : 0;
    if (number > WIRE_MAX_CLASSES || (size | slots | value_slots) > UINT32_MAX)
        return fail(stream);
    struct streamed_shape *shape = &stream->shapes[number];
    if (shape->size &&
        (shape->size != size || shape->slots != slots || shape->value_slots != value_slots))
        return fail(stream);
    *shape = (struct streamed_shape){(uint32_t)size, (uint32_t)slots, (uint32_t)value_slots};
    return true;
}

static bool read_record(struct object_stream *stream, uint64_t record)
{
    switch (record) {
    case RECORD_PLACE:
        return read_place(stream);
    case RECORD_GAP:
        stream->previous_end += (uint64_t)zigzag_decode(object_stream_number(stream)) * 8;
        return true;
    case RECORD_FREE:
        stream->previous_end += (object_stream_number(stream) + 7) & ~UINT64_C(7);
        return !stream->has_values || object_stream_number(stream) == 0 || fail(stream);
    case RECORD_SHAPE:
        return read_shape(stream);
    default:
        return fail(stream);
    }
}

/* NULL after a fault. It holds until the next read. */
static inline const uint8_t *take_pair(struct object_stream *stream)
{
    size_t ready = make_ready(stream, PAIR_MAX_SIZE);
    const uint8_t *pair = stream->at;
    if (!ready || ready < pair_size(pair)) {
        fail(stream);
        return NULL;
    }
    stream->at += pair_size(pair);
    return pair;
}

void object_stream_word(struct object_stream *stream, struct streamed_words *words)
{
    const uint8_t *pair = words->is_mid_pair ? NULL : take_pair(stream);
    if (pair)
        pair_get(pair, words->pair);
    words->last_word = words->pair[words->is_mid_pair];
    words->is_mid_pair = !words->is_mid_pair;
    words->next_slot++;
}

void object_stream_skip_words(struct object_stream *stream, struct streamed_words *words)
{
    uint64_t slot = words->next_slot + words->is_mid_pair;
    while (slot < words->end_slot && take_pair(stream))
        slot += 2;
    words->next_slot = words->end_slot;
}

static bool read_word_span(struct object_stream *stream, struct streamed_object *object)
{
    uint64_t count = object_stream_number(stream), slot_count = (object->size + 7) / 8;
    if (count == 0)
        return true;
    uint64_t first = object_stream_number(stream), length = object_stream_number(stream);
    if (first > slot_count || count > slot_count - first || length > UINT32_MAX)
        return fail(stream);
    object->words = (struct streamed_words){
        .next_slot = first, .end_slot = first + count, .length = (uint32_t)length};
    return true;
}

static bool read_words_head(struct object_stream *stream, struct streamed_object *object)
{
    if (object->form != OBJECT_SHAPED)
        return read_word_span(stream, object);
    uint32_t slots = stream->shapes[object->class_number].value_slots;
    if (slots)
        object->words = (struct streamed_words){.next_slot = (uint64_t)__builtin_ctz(slots),
                                                .end_slot = highest_bit(slots) + 1};
    return true;
}

static bool read_ascii(struct object_stream *stream, struct streamed_object *object,
                       uint64_t length)
{
    if (length > WIRE_MAX_STRING_CHARS || make_ready(stream, length) < length)
        return fail(stream);
    object->text_length = object->kept_length = (uint32_t)length;
    object->kept_text = stream->at;
    stream->at += length;
    return true;
}

static bool read_text(struct object_stream *stream, struct streamed_object *object)
{
    uint64_t ascii_mark = stream->has_values ? object_stream_number(stream) : 0;
    object->is_ascii = ascii_mark > 0;
    if (object->is_ascii)
        return read_ascii(stream, object, ascii_mark - 1);
    uint64_t length = object_stream_number(stream);
    object->text_hash = object_stream_number(stream);
    uint64_t kept = object_stream_number(stream);
    if (length > UINT32_MAX || kept > length || kept > WIRE_MAX_STRING_CHARS ||
        make_ready(stream, kept * 2) < kept * 2)
        return fail(stream);
    object->text_length = (uint32_t)length;
    object->kept_length = (uint32_t)kept;
    object->kept_text = stream->at;
    stream->at += kept * 2;
    return true;
}

bool object_stream_next(struct object_stream *stream, struct streamed_object *object)
{
    uint64_t head;
    do {
        if (make_ready(stream, 1) == 0)
            return false;
        object->position = stream->end_position - (uint64_t)(stream->end - stream->at);
        head = object_stream_number(stream);
    } while (head >> OBJECT_FORM_BITS == 0 && read_record(stream, head));

    uint64_t class_number = head >> OBJECT_FORM_BITS;
    if (class_number == 0 || class_number > WIRE_MAX_CLASSES)
        return fail(stream);
    object->class_number = (uint32_t)class_number;
    object->form = head % (1 << OBJECT_FORM_BITS);
    const struct streamed_shape *shape = &stream->shapes[class_number];
    object->size = object->form == OBJECT_SHAPED ? shape->size : object_stream_number(stream);
    object->slots_left = object->form == OBJECT_SHAPED ? shape->slots : 0;
    object->slot = 0;
    if (object->size == 0 || object->size > MAX_OBJECT_SIZE)
        return fail(stream);
    object_stream_correct(stream, object, stream->previous_end);
    object->words.next_slot = object->words.end_slot = 0;
    object->words.is_mid_pair = false;
    if (object->form == OBJECT_TEXT)
        return read_text(stream, object);
    return !stream->has_values || read_words_head(stream, object);
}

bool object_stream_check(const struct object_stream *stream, struct error *error)
{
    if (stream->has_failed)
        *error = stream->failure;
    return !stream->has_failed;
}
