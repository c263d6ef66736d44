#include "record/object_values.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* An element may start and end inside a word, and each field is read as eight bytes. */
enum { WORD_CAPACITY = VALUE_MAX_OFFSET / 8 + 4 };

bool value_layouts_accept(struct value_layouts *layouts, struct decoder *decoder,
                          struct error *error)
{
    size_t number = decode_class_number(decoder);
    struct value_layout *layout;
    if (!array_reserve(&layouts->classes, &layouts->capacity, number + 1, error) ||
        !value_layout_read(decoder->at, (size_t)(decoder->end - decoder->at), &layout, error))
        return false;
    free(layouts->classes[number].layout);
    layouts->classes[number].layout = layout;
    return layout || link_malformed("layout", error);
}

void value_layouts_free(struct value_layouts *layouts)
{
    for (size_t i = 0; i < layouts->capacity; i++)
        free(layouts->classes[i].layout);
    free(layouts->classes);
    free(layouts->words);
    free(layouts->cells);
}

bool object_values_begin(struct value_layouts *layouts, struct error *error)
{
    for (size_t i = 0; i < layouts->capacity; i++)
        layouts->classes[i].number = 0;
    if (!layouts->words)
        layouts->words = calloc(WORD_CAPACITY, sizeof *layouts->words);
    if (!layouts->cells)
        layouts->cells = calloc(VALUE_MAX_FIELDS, sizeof *layouts->cells);
    return (layouts->words && layouts->cells) || error_no_memory(error);
}

/* Makes `words` those of the slots from `first` up to `end`. Elements come in order, so at most the
 * word that was read last is needed again. */
static void read_slots(struct object_stream *stream, struct streamed_words *source, uint64_t first,
                       uint64_t end, uint64_t *words)
{
    for (uint64_t slot = first; slot < end; slot++) {
        while (source->next_slot <= slot)
            object_stream_word(stream, source);
        words[slot - first] = source->next_slot == slot + 1 ? source->last_word : 0;
    }
}

bool object_values_store(struct value_layouts *layouts, struct object_stream *stream,
                         struct streamed_object *object, uint32_t object_id,
                         struct snapshot_writer *writer, struct error *error)
{
    if (object->class_number >= layouts->capacity)
        return true;
    struct class_values *class = &layouts->classes[object->class_number];
    const struct value_layout *layout = class->layout;
    if (!layout || layout->field_count == 0)
        return true;
    struct value_run run = {.object_id = object_id,
                            .width = layout->field_count,
                            .count = 1,
                            .length = layout->element_size ? object->words.length : 1,
                            .cells = layouts->cells};
    for (uint64_t start = layout->array_start; run.first < run.length && !stream->has_failed;
         run.first++, start += layout->element_size) {
        uint64_t end_slot = (start + (layout->extent ? layout->extent : 1) + 7) / 8;
        if (end_slot > object->words.end_slot)
            break;
        read_slots(stream, &object->words, start / 8, end_slot, layouts->words);
        for (uint32_t i = 0; i < layout->field_count; i++) {
            uint64_t bits;
            memcpy(&bits, (const char *)layouts->words + start % 8 + layout->fields[i].offset,
                   sizeof bits);
            layouts->cells[i] = value_to_cell(layout->fields[i].primitive, bits);
        }
        if (!class->number) {
            if (!snapshot_writer_add_value_layout(writer, layout, &run.layout, error))
                return false;
            class->number = run.layout + 1;
        }
        run.layout = class->number - 1;
        if (!snapshot_writer_add_values(writer, &run, error))
            return false;
    }
    return true;
}
