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

static inline struct shaped_values known_class_values(const struct known_class *entry)
{
    return shaped_values_of(class_value_slots(entry->base_size, entry->form.slots));
}

struct written_run {
    uint8_t *at;
    uintptr_t end;
};

/* Writes a shaped object and those of its class that follow, and adds them to the entry's count.
 * It is no part of the walk's loop, so that it has all the registers. */
struct written_run object_values_write_run(struct known_class *entry, uintptr_t object,
                                           uintptr_t end, uint8_t *at, const uint8_t *limit);

static inline uintptr_t known_class_write_shaped_with_values(struct known_class *entry,
                                                             uintptr_t object, uintptr_t end,
                                                             uint8_t **at, const uint8_t *limit)
{
    uintptr_t next = object + entry->base_size;
    if (next < end && known_class_is(entry, word_at(next))) {
        struct written_run run = object_values_write_run(entry, object, end, *at, limit);
        *at = run.at;
        next = run.end;
    } else {
        entry->count++;
        *at = walk_put_shaped_blindly(*at, entry->form, known_class_values(entry),
                                      pointer_to(object));
    }
    entry->bytes += next - object;
    return next;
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
        return known_class_write_shaped_with_values(entry, object, end, at, limit);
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
