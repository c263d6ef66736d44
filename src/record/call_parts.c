#include "record/call_parts.h"

#include <string.h>

#include "record/link.h"

void call_parts_free(struct call_parts *parts)
{
    address_queue_free(&parts->notes);
    method_names_free(&parts->methods);
}

static uint32_t decode_flags(struct decoder *decoder)
{
    uint32_t flags = 0;
    decoder->is_bad |= (size_t)(decoder->end - decoder->at) < sizeof flags;
    if (!decoder->is_bad) {
        memcpy(&flags, decoder->at, sizeof flags);
        decoder->at += sizeof flags;
    }
    return flags;
}

bool call_parts_add_notes(struct call_parts *parts, struct decoder *decoder, struct error *error)
{
    for (uint64_t address = 0; decoder_has_more(decoder);) {
        address += (uint64_t)decode_signed(decoder) * 8;
        uint64_t head = decode_unsigned(decoder, CALL_ALL_PARTS | CALL_REPEATS);
        struct call_note note = {.parts = head & CALL_ALL_PARTS};
        if (note.parts & CALL_HAS_FLAGS)
            note.flags = decode_flags(decoder);
        if (note.parts & CALL_HAS_STATE)
            note.state = (int32_t)decode_signed(decoder);
        if (note.parts & CALL_HAS_METHOD)
            note.method = (uint16_t)decode_unsigned(decoder, UINT16_MAX);
        struct queued item = {.address = address, .call.note = note};
        if (head & CALL_REPEATS) {
            item.call.repeats = (uint16_t)decode_unsigned(decoder, CALL_MAX_REPEATS);
            item.call.stride = (uint16_t)decode_unsigned(decoder, CALL_MAX_STRIDE / 8);
        }
        if (!address_queue_push(&parts->notes, &item, error))
            return false;
    }
    return !decoder->is_bad || link_malformed("note on a call", error);
}

bool call_parts_add_methods(struct call_parts *parts, struct decoder *decoder, struct error *error)
{
    char name[WIRE_MAX_TEXT + 1];
    while (decoder_has_more(decoder)) {
        uint16_t number = (uint16_t)decode_unsigned(decoder, UINT16_MAX);
        decode_text(decoder, name, sizeof name);
        if (!method_names_set(&parts->methods, number, name, error))
            return false;
    }
    return !decoder->is_bad || link_malformed("method", error);
}

/* Takes the lowest object out of its run. */
static struct queued take_lowest(struct address_queue *notes)
{
    struct queued lowest = address_queue_peek(notes), rest = lowest;
    if (!lowest.call.repeats)
        return address_queue_pop(notes);
    rest.address += (uint64_t)rest.call.stride * 8;
    rest.call.repeats--;
    address_queue_replace_lowest(notes, rest);
    return lowest;
}

bool call_parts_write(struct call_parts *parts, struct call_writer *writer, uint64_t address,
                      uint32_t object_id, struct error *error)
{
    while (address_queue_lowest(&parts->notes) <= address) {
        struct queued item = take_lowest(&parts->notes);
        if (item.address == address &&
            !call_writer_add(writer, (struct noted_object){object_id, item.call.note}, error))
            return false;
    }
    return true;
}
