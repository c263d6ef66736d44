/* Which words of an object are sent under TAKE_VALUES. All of it may run while the world is
 * stopped. */
#ifndef HEAPDB_CORECLR_OBJECT_VALUES_H
#define HEAPDB_CORECLR_OBJECT_VALUES_H

#include "agent/coreclr/snapshot/census.h"
#include "agent/coreclr/snapshot/heap_walk.h"
#include "agent/walk_values.h"

/* Of any object but a string. */
struct value_span object_value_span(const struct heap_walk *heap, uintptr_t object, uint64_t size);

/* The usual form of a class, or none. That of an array has in `slots` how many elements to keep. */
struct usual_form object_values_form(struct walk *walk, struct com_object *info,
                                     const struct method_table *class, uint32_t number);

static inline uint32_t class_value_slots(uint32_t base_size, uint32_t references)
{
    return value_slots_between(1, (base_size - OBJECT_HEADER_SIZE) / 8, references);
}

static inline uintptr_t known_class_write_run_with_values(struct known_class *entry,
                                                          uintptr_t object, uintptr_t end,
                                                          uint8_t **at, const uint8_t *limit)
{
    struct known_class same = *entry;
    uint32_t value_slots = class_value_slots(same.base_size, same.form.slots);
    uintptr_t class = word_at(object), first = object;
    do {
        prefetch_objects_after(object);
        same.count++;
        *at = walk_put_shaped_with_values(*at, same.form, value_slots, pointer_to(object));
        object += same.base_size;
    } while (object < end && word_at(object) == class && *at <= limit);
    entry->count = same.count;
    entry->bytes += object - first;
    return object;
}

/* As `known_class_write`. */
static inline uintptr_t known_class_write_with_values(struct known_class *entry, uintptr_t object,
                                                      uintptr_t end, uint8_t **at,
                                                      const uint8_t *limit)
{
    struct usual_form form = entry->form;
    if (unlikely(!form.head))
        return object;
    if (!entry->element_size)
        return known_class_write_run_with_values(entry, object, end, at, limit);
    uint64_t size = known_object_size(entry, object);
    uint32_t length = object_element_count(object);
    uint8_t *written = usual_form_is_text(form)
                           ? walk_put_text(*at, form, reported_size(size),
                                           pointer_to(object + STRING_CHARS_OFFSET), length)
                           : walk_put_plain_with_values(
                                 *at, form, size, pointer_to(object),
                                 value_span_of_array(entry->base_size - OBJECT_HEADER_SIZE,
                                                     entry->element_size, length, form.slots));
    if (unlikely(!written))
        return object;
    *at = written;
    known_class_add(entry, size);
    return object + object_stride(size);
}

#endif
