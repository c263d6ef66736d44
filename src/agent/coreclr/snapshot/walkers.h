/* Several threads that walk the heap's ranges side by side. The lead is the thread that stopped the
 * world. Each helper has a `struct heap_walk` of its own, with its own cache, tallies and stream.
 *
 * A helper never calls the runtime, and reads only objects of classes that the lead has checked.
 * When in doubt it leaves the rest of its range to the lead, which walks that at the end.
 *
 * All from `walkers_call` to `walkers_gather` may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_WALKERS_H
#define HEAPDB_CORECLR_WALKERS_H

#include "agent/coreclr/snapshot/heap_walk.h"

/* What each helper adds to the target's memory, roughly. */
enum { HELPER_MEMORY = 3 << 19 };

/* How many would walk for that request, the lead among them. */
uint32_t walkers_wanted(const struct take_request *request);

/* Right after `heap_walk_open`. Sets `lead->walkers` if at least one helper has started. */
void walkers_open(struct heap_walk *lead);
/* After the pause, and before any other message: sends what the helpers still hold, or drops it.
 * False means that the socket is of no more use. */
bool walkers_close(struct heap_walk *lead, bool keep, int patience_ms);

struct walker_steps {
    /* Goes through what `walkers_take` gives. */
    void (*walk)(struct heap_walk *heap);
    /* For the lead: whether an object, or free space, starts there and fits before `end`. */
    bool (*is_object)(struct heap_walk *lead, uintptr_t object, uintptr_t end);
};

/* --- For the lead, in this order --- */

void walkers_call(struct heap_walk *lead, struct walker_steps steps);
/* Waits for the helpers. After that, `walkers_take` gives what they left. */
void walkers_recall(struct heap_walk *lead);
/* Adds their figures to the lead's. */
void walkers_gather(struct heap_walk *lead);

/* --- For any walker --- */

/* NULL when there is none left, or a walker has failed. */
const struct generation_range *walkers_take(struct heap_walk *heap);
/* Before an object that no entry of the cache serves. Returns the object, or for a helper that may
 * not read it, the end of its range. */
uintptr_t walkers_admit(struct heap_walk *heap, uintptr_t object, uintptr_t end);

#endif
