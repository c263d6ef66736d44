#include "wire/decoder.h"

#include "wire/varint.h"

struct decoder decoder_over(const uint8_t *payload, size_t size)
{
    return (struct decoder){.at = payload, .end = size ? payload + size : payload};
}

bool decoder_has_more(const struct decoder *decoder)
{
    return decoder->at != decoder->end;
}

static uint64_t turn_bad(struct decoder *decoder)
{
    decoder->is_bad = true;
    decoder->at = decoder->end;
    return 0;
}

uint64_t decode_unsigned(struct decoder *decoder, uint64_t highest)
{
    uint64_t value;
    if (!decoder_has_more(decoder) || !varint_get(&decoder->at, decoder->end, &value) ||
        value > highest)
        return turn_bad(decoder);
    return value;
}

int64_t decode_signed(struct decoder *decoder)
{
    return zigzag_decode(decode_unsigned(decoder, UINT64_MAX));
}

int64_t decode_figure(struct decoder *decoder)
{
    return (int64_t)decode_unsigned(decoder, DECODE_MAX_FIGURE);
}

int64_t decode_maybe(struct decoder *decoder)
{
    return decode_figure(decoder) - 1;
}

uint32_t decode_class_number(struct decoder *decoder)
{
    uint64_t number = decode_unsigned(decoder, WIRE_MAX_CLASSES);
    return (uint32_t)(number ? number : turn_bad(decoder));
}

void decode_text(struct decoder *decoder, char *text, size_t capacity)
{
    size_t size = decode_unsigned(decoder, WIRE_MAX_TEXT);
    text[0] = '\0';
    if (size == 0)
        return;
    if (size > (size_t)(decoder->end - decoder->at)) {
        turn_bad(decoder);
        return;
    }
    size_t kept = size < capacity ? size : capacity - 1;
    while (kept > 0 && kept < size && (decoder->at[kept] & 0xC0) == 0x80)
        kept--;
    for (size_t i = 0; i < kept; i++)
        text[i] = (char)(decoder->at[i] ? decoder->at[i] : '?');
    text[kept] = '\0';
    decoder->at += size;
}

void decode_summary(struct decoder *decoder, struct wire_summary *summary, char *note,
                    size_t note_capacity)
{
    summary->time_ns = (uint64_t)decode_figure(decoder);
    summary->flags = (uint32_t)decode_unsigned(decoder, UINT32_MAX);
    summary->method = (enum wire_method)decode_unsigned(decoder, METHOD_COUNT - 1);
    summary->pause_ns = decode_maybe(decoder);
    summary->gc_generation = decode_maybe(decoder);
    summary->gc_number = decode_maybe(decoder);
    summary->free_bytes = decode_maybe(decoder);
    summary->gc_resident_bytes = decode_maybe(decoder);
    summary->working_set_bytes = decode_maybe(decoder);
    decode_text(decoder, note, note_capacity);
    summary->note = note;
}

void decode_estimate(struct decoder *decoder, struct wire_estimate *estimate)
{
    estimate->heap_bytes = decode_maybe(decoder);
    estimate->object_count = decode_maybe(decoder);
    estimate->pause_ns = decode_maybe(decoder);
    estimate->target_bytes = decode_maybe(decoder);
    estimate->file_bytes = decode_maybe(decoder);
    estimate->method = (enum wire_method)decode_unsigned(decoder, METHOD_COUNT - 1);
}
