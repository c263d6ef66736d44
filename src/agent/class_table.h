/* Gives each of the runtime's classes a small number, for one session. Looking up and adding take
 * no lock, so any thread may do so at any time, and so may a forked child. */
#ifndef HEAPDB_AGENT_CLASS_TABLE_H
#define HEAPDB_AGENT_CLASS_TABLE_H

#include <stdatomic.h>

#include "agent/system.h"
#include "wire/wire.h"

enum { CLASS_SLOT_BITS = 19, CLASS_RECENT_BITS = 15 };

struct class_table {
    /* In front of `slots`, which span more pages than the processor keeps track of. */
    _Atomic uint32_t recent[1 << CLASS_RECENT_BITS];
    _Atomic uint32_t slots[1 << CLASS_SLOT_BITS]; /* class numbers, by the hash of their keys */
    _Atomic uintptr_t keys[WIRE_MAX_CLASSES];     /* the runtime's pointers; 0 once forgotten */
    _Atomic uint32_t last_number;
    atomic_bool has_news; /* a class was added since this was last cleared */
};

/* Instances and their bytes. Arrays of these are indexed by class number. */
struct tally {
    uint64_t count, bytes;
};

struct class_table *class_table_create(void);
void class_table_destroy(struct class_table *table);

/* One more than the highest class number. */
uint32_t class_table_limit(const struct class_table *table);

/* The slow path of `class_table_number`. */
uint32_t class_table_add(struct class_table *table, uintptr_t key);

static inline uint32_t class_table_hash(uintptr_t key, int bits)
{
    return (uint32_t)((key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - bits));
}

/* Finds or adds the class. Returns 0 when the table is full. */
static inline uint32_t class_table_number(struct class_table *table, uintptr_t key)
{
    uint32_t number = atomic_load_explicit(&table->recent[class_table_hash(key, CLASS_RECENT_BITS)],
                                           memory_order_acquire);
    if (likely(atomic_load_explicit(&table->keys[number], memory_order_relaxed) == key))
        return number;
    return class_table_add(table, key);
}

/* Returns 0 for a key that was never added, which may be any word but 0. */
uint32_t class_table_find(const struct class_table *table, uintptr_t key);

/* For a class that is unloaded: another one at its address will get a new number. */
void class_table_forget(struct class_table *table, uint32_t number);

/* Room for a tally of every class number, zeroed, with the first pages faulted in. A forked
 * child's counts reach the parent. */
struct tally *tallies_create(void);
void tallies_destroy(struct tally *tallies);

#endif
