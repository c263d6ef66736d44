/* Gives each method in a snapshot's call notes a small number. It takes no lock, so several walkers
 * may do so at once, while the world is stopped. */
#ifndef HEAPDB_AGENT_CALL_METHODS_H
#define HEAPDB_AGENT_CALL_METHODS_H

#include <stdatomic.h>
#include <stdint.h>

enum { CALL_SLOT_BITS = 17, CALL_SLOT_COUNT = 1 << CALL_SLOT_BITS };

/* Shared with a forked child. */
struct call_methods {
    _Atomic uint32_t count;
    uintptr_t keys[UINT16_MAX + 1]; /* by number; 0 for one that went unused */
};

/* Finds or adds a method by a key of the runtime's agent, which is not 0. Returns 0 once there are
 * too many. `slots` has CALL_SLOT_COUNT method numbers, by the hash of their keys. */
uint16_t call_methods_number(struct call_methods *methods, _Atomic uint16_t *slots, uintptr_t key);

#endif
