#include "record/malloc_intake.h"

#include <string.h>

#include "wire/malloc.h"

static int64_t decode_memory_figure(struct decoder *decoder)
{
    return (int64_t)decode_unsigned(decoder, MAX_MEMORY_FIGURE);
}

static void move_to_malloc(int64_t *parts, int64_t bytes)
{
    if (parts[MEMORY_OTHER] == UNMEASURED || parts[MEMORY_MALLOC] == UNMEASURED)
        return;
    bytes = bytes < parts[MEMORY_OTHER] ? bytes : parts[MEMORY_OTHER];
    parts[MEMORY_OTHER] -= bytes;
    parts[MEMORY_MALLOC] += bytes;
}

bool malloc_intake_accept(struct intake *intake, struct decoder *decoder, struct error *error)
{
    struct process_memory *memory = &intake->memory;
    decode_text(decoder, memory->figures.malloc_note, sizeof memory->figures.malloc_note);
    memcpy(intake->malloc_note, memory->figures.malloc_note, sizeof intake->malloc_note);
    memory->parts[MEMORY_MALLOC_FREE] = decode_maybe(decoder);
    move_to_malloc(memory->parts, decode_memory_figure(decoder));
    for (uint64_t left = decode_unsigned(decoder, WIRE_MAX_MALLOC_SIZES); left; left--) {
        struct malloc_size size = {.size = decode_memory_figure(decoder)};
        size.count = decode_memory_figure(decoder);
        size.unowned_count = decode_maybe(decoder);
        if (decoder->is_bad || size.unowned_count > size.count)
            return link_malformed("histogram", error);
        if (!process_memory_add_size(memory, size, error))
            return false;
    }
    while (decoder_has_more(decoder)) {
        size_t number = decode_class_number(decoder);
        if (number >= intake->class_capacity || !intake->class_ids[number])
            return link_malformed("owner", error);
        struct native_owner owner = {.class_id = intake->class_ids[number]};
        owner.count = decode_memory_figure(decoder);
        owner.bytes = decode_memory_figure(decoder);
        if (!process_memory_add_owner(memory, owner, error))
            return false;
    }
    return true;
}
