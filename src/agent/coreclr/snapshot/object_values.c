#include "agent/coreclr/snapshot/object_values.h"

#include "agent/coreclr/snapshot/object_writer.h"
#include "clr/signature.h"

/* The API answers this with no lock. For an enum it gives the integer's type. */
static uint32_t most_elements(struct com_object *info, const struct method_table *array)
{
    uintptr_t element = 0;
    uint32_t type = 0, rank = 0;
    if (COM_CALL(info, INFO_IS_ARRAY_CLASS, array, &type, &element, &rank) != COM_OK)
        return 0;
    return type == ELEMENT_VALUE_TYPE ? ALL_ELEMENTS
           : value_type_size(type)    ? VALUE_KEPT_PRIMITIVES
                                      : 0;
}

struct value_span object_value_span(const struct heap_walk *heap, uintptr_t object, uint64_t size)
{
    const struct method_table *class = object_class(object);
    bool knows_references = !heap->uses_api && class->flags & HAS_REFERENCES;
    bool keeps_all = knows_references || !class_element_size(class);
    return class_value_span(class, size, object_element_count(object),
                            keeps_all ? ALL_ELEMENTS : most_elements(heap->info, class),
                            knows_references);
}

struct usual_form object_values_form(struct walk *walk, struct com_object *info,
                                     const struct method_table *class, uint32_t number)
{
    if (class_is_free_space(class))
        return walk_plain_form(0);
    if (!word_packer.can_shuffle)
        return (struct usual_form){0};
    if (class_is_string(class))
        return walk_text_form(number);
    if (class_element_size(class)) {
        if (class->flags & HAS_REFERENCES)
            return (struct usual_form){0};
        struct usual_form form = walk_plain_form(number);
        form.slots = most_elements(info, class);
        return form;
    }
    uint32_t references = 0;
    if (!class_find_shape(class, &references))
        return (struct usual_form){0};
    return walk_declare_shape_with_values(walk, number, class->base_size, references,
                                          class_value_slots(class->base_size, references));
}

/* In place of a number of words: they are many, or references lie among them. */
#define ANY_WORDS SIZE_MAX

static inline __attribute__((always_inline)) struct written_run
write_run(struct known_class *entry, struct span span, uint8_t *at, struct shaped_values values,
          size_t word_count)
{
    struct usual_form form = entry->form;
    uintptr_t object = span.start, class = word_at(object), size = entry->base_size;
    do {
        const uint64_t *slots = pointer_to(object);
        prefetch_objects_after(object);
        at = walk_put_usual_head(at, form);
        at = word_count == ANY_WORDS ? words_put(at, slots + values.first, values.wanted)
                                     : words_put_all(at, slots + values.first, word_count);
        at = walk_put_shaped_references(at, form, slots);
        object += size;
    } while (object < span.end && word_at(object) == class);
    entry->count += (uint32_t)(object - span.start) / (uint32_t)size;
    return (struct written_run){at, object};
}

struct written_run object_values_write_run(struct known_class *entry, uintptr_t object,
                                           uintptr_t end, uint8_t *at, const uint8_t *limit)
{
    /* One bound for both, to save a register: no object takes twice its size in the stream. */
    uintptr_t stop = object + (size_t)(limit - at) / 2;
    struct span span = {object, stop < end ? stop : end};
    struct shaped_values values = known_class_values(entry);
    bool is_unbroken = !(values.wanted & (values.wanted + 1));
    switch (is_unbroken ? highest_bit((uint64_t)values.wanted + 1) : ANY_WORDS) {
    case 0:
        return write_run(entry, span, at, values, 0);
    case 1:
        return write_run(entry, span, at, values, 1);
    case 2:
        return write_run(entry, span, at, values, 2);
    case 3:
        return write_run(entry, span, at, values, 3);
    case 4:
        return write_run(entry, span, at, values, 4);
    case 5:
        return write_run(entry, span, at, values, 5);
    case 6:
        return write_run(entry, span, at, values, 6);
    case 7:
        return write_run(entry, span, at, values, 7);
    case 8:
        return write_run(entry, span, at, values, 8);
    default:
        return write_run(entry, span, at, values, ANY_WORDS);
    }
}
