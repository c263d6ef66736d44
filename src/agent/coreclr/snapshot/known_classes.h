/* A snapshot's census, in front of the class table and the tallies. A usual object is also written
 * from its class's entry alone. All of it may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_KNOWN_CLASSES_H
#define HEAPDB_CORECLR_KNOWN_CLASSES_H

#include "agent/coreclr/host/com.h"
#include "agent/coreclr/snapshot/census.h"

struct known_classes {
    struct census census;
    struct walk *walk;
    struct calls *calls; /* of a full snapshot */
    struct com_object *info;
    uint64_t free_bytes;
    _Alignas(64) struct known_class entries[CACHE_LARGE];
    uint32_t numbers[CACHE_LARGE];
};

/* Faults it in. */
struct known_classes *known_classes_create(struct walk *walk, struct com_object *info);
void known_classes_destroy(struct known_classes *known);

/* As `census_entry`, with nothing to load. */
static inline struct known_class *known_class_entry(struct known_classes *known, uintptr_t class)
{
    return known_class_among(known->entries, CACHE_LARGE, class);
}

static inline uintptr_t known_class_write_run(struct known_class *entry, uintptr_t object,
                                              uintptr_t end, uint8_t **at, const uint8_t *limit)
{
    struct known_class same = *entry;
    for (uintptr_t class = word_at(object);
         object < end && word_at(object) == class && *at <= limit; object += same.base_size) {
        prefetch_objects_after(object);
        same.count++;
        *at = walk_put_shaped(*at, same.form, pointer_to(object));
    }
    entry->count = same.count;
    return object;
}

/* Counts and writes an object that its entry serves, if it has a usual form; and those of its shape
 * that follow before `end`, while `*at` is within `limit`. Returns the first that it left. */
static inline uintptr_t known_class_write(struct known_class *entry, uintptr_t object,
                                          uintptr_t end, uint8_t **at, const uint8_t *limit)
{
    struct usual_form form = entry->form;
    if (unlikely(!form.head))
        return object;
    if (entry->element_size) {
        uint64_t size = known_object_size(entry, object);
        if (unlikely(size >= WALK_USUAL_SIZE_LIMIT))
            return object;
        known_class_add(entry, size);
        *at = walk_put_plain(*at, form, reported_size(size));
        return object + object_stride(size);
    }
    uintptr_t next = object + entry->base_size;
    entry->count++;
    *at = walk_put_shaped(*at, form, pointer_to(object));
    if (next < end && known_class_is(entry, word_at(next)))
        next = known_class_write_run(entry, next, end, at, limit);
    entry->bytes += next - object;
    return next;
}

/* As `census_learn`, with the form that a full snapshot writes its objects in. */
void known_classes_learn(struct known_classes *known, const struct method_table *class,
                         uint32_t number);

#endif
