#include "agent/coreclr/snapshot/object_values.h"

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

static bool mark_reference(void *context, uint64_t offset)
{
    struct value_span *span = context;
    uint64_t slot = offset / 8 - span->first;
    if (slot >= span->period)
        return false;
    span->references |= UINT64_C(1) << slot;
    return true;
}

struct value_span object_value_span(const struct heap_walk *heap, uintptr_t object, uint64_t size)
{
    const struct method_table *class = object_class(object);
    uint64_t slot_count = (object_stride(size) - OBJECT_HEADER_SIZE) / 8;
    uint32_t element_size = class_element_size(class);
    if (!element_size)
        return (struct value_span){.first = 1, .count = slot_count - 1};

    bool knows_references = !heap->uses_api && class->flags & HAS_REFERENCES;
    struct value_span span = value_span_of_array(
        class->base_size - OBJECT_HEADER_SIZE, element_size, object_element_count(object),
        knows_references ? ALL_ELEMENTS : most_elements(heap->info, class));
    /* With `uses_api`, only the size is sure. */
    if (span.first + span.count > slot_count)
        return (struct value_span){0};
    if (knows_references && element_size / 8 <= VALUE_MAX_PERIOD) {
        span.period = element_size / 8;
        class_visit_references(class, class_instance_size(class, 1), mark_reference, &span);
    }
    return span;
}

struct usual_form object_values_form(struct walk *walk, struct com_object *info,
                                     const struct method_table *class, uint32_t number)
{
    if (class_is_free_space(class))
        return walk_plain_form(0);
    if (class_is_string(class))
        return walk_text_form(number);
    if (class_element_size(class)) {
        if (class->flags & HAS_REFERENCES)
            return (struct usual_form){0};
        struct usual_form form = walk_plain_form(number);
        form.slots = most_elements(info, class);
        return form;
    }
    struct value_span whole = {.period = SHAPE_SLOTS};
    if (class->base_size - OBJECT_HEADER_SIZE > SHAPE_SLOTS * sizeof(uintptr_t) ||
        !class_visit_references(class, class->base_size, mark_reference, &whole))
        return (struct usual_form){0};
    uint32_t references = (uint32_t)whole.references;
    return walk_declare_shape_with_values(walk, number, class->base_size, references,
                                          class_value_slots(class->base_size, references));
}
