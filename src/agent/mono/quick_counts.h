/* A census counts an object of a fixed size with one look-up here, in place of four in the class
 * table, the shapes and the tallies. With thousands of classes, each of those misses the cache. */
#ifndef HEAPDB_AGENT_MONO_QUICK_COUNTS_H
#define HEAPDB_AGENT_MONO_QUICK_COUNTS_H

#include "agent/mono/heap.h"

enum { QUICK_COUNT_ENTRIES = 1 << 15 };

struct quick_count {
    uintptr_t vtable; /* the first to come keeps the entry */
    uint64_t count;   /* not yet in the tallies */
};

/* Empty when zeroed, and after settling. */
struct quick_counts {
    struct quick_count entries[QUICK_COUNT_ENTRIES];
    uint32_t taken_count;
    struct {
        uint32_t entry, class_number;
    } taken[QUICK_COUNT_ENTRIES];
};

/* Vtables are allocated one after another and are larger than 64 bytes, so they rarely collide. */
static inline struct quick_count *quick_count_of(struct quick_counts *counts, uintptr_t vtable)
{
    return &counts->entries[vtable / 64 % QUICK_COUNT_ENTRIES];
}

/* For an object whose entry has another vtable, or none. */
void quick_counts_add_slowly(const struct heap_classes *classes, struct tally *tallies,
                             MonoObject *object);

/* As `heap_count`, but the tallies are whole only after `quick_counts_settle`. */
static inline void quick_counts_add(const struct heap_classes *classes, struct tally *tallies,
                                    MonoObject *object)
{
    uintptr_t vtable = *(const uintptr_t *)object;
    struct quick_count *entry = quick_count_of(classes->quick_counts, vtable);
    if (entry->vtable == vtable)
        entry->count++;
    else
        quick_counts_add_slowly(classes, tallies, object);
}

void quick_counts_settle(const struct heap_classes *classes, struct tally *tallies);

#endif
