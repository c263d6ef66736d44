/* A set of addresses, as ranges. All zeros is the empty set. */
#ifndef HEAPDB_AGENT_MEMORY_ADDRESS_SET_H
#define HEAPDB_AGENT_MEMORY_ADDRESS_SET_H

#include "agent/system.h"

enum { ADDRESS_SET_CAPACITY = 1 << 17 };

struct address_set {
    size_t count;
    bool is_unsorted;
    bool is_cut; /* a range did not fit */
    struct address_range ranges[ADDRESS_SET_CAPACITY];
};

/* In any order, and they may overlap. */
void address_set_add(struct address_set *set, struct address_range range);

/* Also lowers `*until` to the next address for which the answer is another. */
bool address_set_has(struct address_set *set, uintptr_t address, uintptr_t *until);

#endif
