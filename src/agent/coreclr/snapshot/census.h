/* Counting objects by class, for a snapshot and for `--every-gc` alike. A cache of classes serves
 * the usual object from its entry alone; the census's owner meets new classes, and keeps the sums.
 * One thread uses a census at a time. All of it may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_CENSUS_H
#define HEAPDB_CORECLR_CENSUS_H

#include "agent/coreclr/host/own_objects.h"
#include "agent/walk.h"

/* Objects and free space, back to back. */
struct span {
    uintptr_t start, end;
};

/* In place of the next object's address. It lies past the end of every span. */
#define CENSUS_STOPPED UINTPTR_MAX

enum { OBJECTS_BETWEEN_SETTLING = 1024, MARK_BITS = 7 };

/* Half a cache line. */
struct known_class {
    uintptr_t key;  /* the class with the GC's mark bits set; 0 in an empty entry */
    uint64_t bytes; /* with `count`: not yet booked */
    uint32_t count;
    uint16_t base_size, element_size;
    struct usual_form form; /* of a full snapshot */
};

/* In entries. A small cache is quick to empty, and each of the GC's threads can have one. */
enum cache_size { CACHE_SMALL = 1 << 9, CACHE_LARGE = 1 << 15 };

/* Its owner has it as the first member. */
struct census {
    struct known_class *entries;
    uint32_t *numbers;    /* of the entries' classes; 0 for free space */
    enum cache_size size; /* of both */
    void (*book)(struct census *census, uint32_t number, struct tally tally);
};

/* The entry that has the class, or would. `class` may have mark bits. */
static inline struct known_class *known_class_among(struct known_class *entries,
                                                    enum cache_size count, uintptr_t class)
{
    if (count == CACHE_SMALL)
        return &entries[class_table_hash(class | MARK_BITS, __builtin_ctz(CACHE_SMALL))];
    /* Classes are allocated one after another and are larger than 64 bytes, so in this many entries
     * they rarely collide. As an offset, which is one step shorter than an index. */
    size_t size = sizeof *entries;
    return (void *)((char *)entries + (class / (64 / size) & (CACHE_LARGE - 1) * size));
}

static inline struct known_class *census_entry(const struct census *census, uintptr_t class)
{
    return known_class_among(census->entries, census->size, class);
}

static inline uint32_t census_number(const struct census *census, const struct known_class *entry)
{
    return census->numbers[entry - census->entries];
}

/* `class` is an object's first word, marked or not. */
static inline bool known_class_is(const struct known_class *entry, uintptr_t class)
{
    return entry->key == (class | MARK_BITS);
}

/* One object in every so many is turned away, so that the owner settles the entry and minds the
 * clock. */
static inline bool known_class_serves(const struct known_class *entry, uintptr_t class)
{
    return likely(known_class_is(entry, class)) && likely(entry->count < OBJECTS_BETWEEN_SETTLING);
}

static inline uint64_t known_object_size(const struct known_class *entry, uintptr_t object)
{
    return entry->base_size + (uint64_t)entry->element_size * object_element_count(object);
}

static inline void known_class_add(struct known_class *entry, uint64_t size)
{
    entry->count++;
    entry->bytes += reported_size(size);
}

/* Counts an object that the entry serves. Returns where the next one starts. */
static inline uintptr_t known_class_count(struct known_class *entry, uintptr_t object)
{
    uint64_t size = known_object_size(entry, object);
    known_class_add(entry, size);
    return object + object_stride(size);
}

/* Books an entry's figures. */
void census_settle(struct census *census, struct known_class *entry);
void census_settle_all(struct census *census);
/* Also empties the cache. */
void census_settle_and_forget(struct census *census);
/* Gives a class its entry, settled. NULL for one that is too large to have one. */
struct known_class *census_learn(struct census *census, const struct method_table *class,
                                 uint32_t number);

/* Finding an object's end takes loads and a product, each waiting for the one before. Going through
 * several spans in step lets the processor overlap those waits. */
enum { CENSUS_LANE_COUNT = 4 };

/* What a count asks of the census's owner. */
struct census_guide {
    void *context;
    /* False when there is none left, or no time. */
    bool (*next_span)(void *context, struct span *span);
    /* For an object that no entry serves. Returns where the next one starts, or CENSUS_STOPPED. */
    uintptr_t (*count_slowly)(void *context, uintptr_t object);
};

/* False unless it arrived exactly at the end of each span that it took. */
bool census_count(struct census *census, const struct census_guide *guide);

#endif
