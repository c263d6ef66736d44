/* A walk's cache of classes, in front of the class table and the tallies. A usual object is counted
 * and written from its class's entry alone. All of it may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_KNOWN_CLASSES_H
#define HEAPDB_CORECLR_KNOWN_CLASSES_H

#include "agent/coreclr/host/own_objects.h"
#include "agent/walk.h"

/* Half a cache line. */
struct known_class {
    uintptr_t class;
    uint64_t bytes; /* with `count`: not yet in the tallies */
    uint32_t count;
    uint16_t base_size, element_size;
    struct usual_form form; /* of a full snapshot */
};

enum { KNOWN_CLASSES = 1 << 15, OBJECTS_BETWEEN_SETTLING = 1024 };

struct known_classes {
    struct known_class entries[KNOWN_CLASSES];
    uint32_t numbers[KNOWN_CLASSES]; /* 0 for free space */
    uint64_t free_bytes;
};

/* Faults it in. */
struct known_classes *known_classes_create(void);
void known_classes_destroy(struct known_classes *known);

/* The entry that has the class, or would. Classes are allocated one after another and are larger
 * than 64 bytes, so they rarely collide. */
static inline struct known_class *known_class_entry(struct known_classes *known, uintptr_t class)
{
    /* As an offset, which is one step shorter than an index. */
    size_t size = sizeof *known->entries;
    return (void *)((char *)known->entries + (class / (64 / size) & (KNOWN_CLASSES - 1) * size));
}

static inline uint32_t known_class_number(const struct known_classes *known,
                                          const struct known_class *entry)
{
    return known->numbers[entry - known->entries];
}

/* Whether the entry serves an object whose first word is `class`. One in every so many is turned
 * away, so that the slow path settles the entry and minds the clock. */
static inline bool known_class_serves(const struct known_class *entry, uintptr_t class)
{
    return entry->class == class && entry->count < OBJECTS_BETWEEN_SETTLING;
}

static inline uint64_t known_object_size(const struct known_class *entry, uintptr_t object)
{
    return entry->base_size + (uint64_t)entry->element_size * object_element_count(object);
}

static inline void known_class_count(struct known_class *entry, uint64_t size)
{
    entry->count++;
    entry->bytes += reported_size(size);
}

static inline uintptr_t known_class_write_run(struct known_class *entry, uintptr_t object,
                                              uintptr_t end, uint8_t **at, const uint8_t *limit)
{
    struct known_class same = *entry;
    for (; object < end && word_at(object) == same.class && *at <= limit;
         object += same.base_size) {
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
        known_class_count(entry, size);
        *at = walk_put_plain(*at, form, reported_size(size));
        return object + object_stride(size);
    }
    uintptr_t next = object + entry->base_size;
    entry->count++;
    *at = walk_put_shaped(*at, form, pointer_to(object));
    if (next < end && word_at(next) == entry->class)
        next = known_class_write_run(entry, next, end, at, limit);
    entry->bytes += next - object;
    return next;
}

void known_classes_learn(struct known_classes *known, struct walk *walk,
                         const struct method_table *class, uint32_t number);
/* Moves an entry's figures to the tallies. */
void known_classes_settle(struct known_classes *known, struct walk *walk,
                          struct known_class *entry);
void known_classes_settle_all(struct known_classes *known, struct walk *walk);

#endif
