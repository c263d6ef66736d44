/* Visiting every object while the world is stopped. Both walks may run in a forked child. */
#ifndef HEAPDB_CORECLR_HEAP_WALK_H
#define HEAPDB_CORECLR_HEAP_WALK_H

#include "agent/coreclr/host/com.h"
#include "agent/walk.h"

struct profiler;

/* In a target's environment, makes the agent ask the API about every object. */
#define USE_API_VARIABLE "HEAPDB_AGENT_USE_API"

/* 4 MiB regions of a 256 GiB heap. */
enum { MAX_HEAP_RANGES = 1 << 16 };

/* Prepared before the pause. */
struct heap_walk {
    struct walk *walk;
    struct known_classes *known;
    struct calls *calls; /* of a full snapshot */
    const struct profiler *profiler;
    struct com_object *info;
    bool is_full, wants_strings, wants_values;
    bool uses_api;    /* the direct reading is off, or has proved wrong */
    bool is_lost;     /* the walk could not find its way through the heap */
    const char *note; /* why it was slower than usual; a constant, as a child may set it */

    const struct clr_layout *layout;
    bool knows_ranges;     /* our own walk goes from range to range; the runtime's does not tell */
    bool is_enumerated;    /* the heap is fit for a walk only inside the runtime's */
    uintptr_t range_start; /* the region that the last object lay in */
    uint64_t range_size;

    /* Where the runtime has no walk, and so does not prepare the heap for ours */
    bool is_unaided;
    uintptr_t first_thread;
    const struct clr *class_checker; /* during such a walk, which trusts no word; else NULL */

    /* Where several threads walk; else NULL. See walkers.h. */
    struct walkers *walkers;
    struct helper *helper;        /* NULL for the lead */
    atomic_bool *checked_classes; /* the lead's, by number: the API agrees with direct reading */
    bool may_be_child;            /* a fork may walk, and would have no helpers */

    uintptr_t first_frozen; /* where the API says that a frozen region starts, or 0 */
    uint32_t range_count;
    struct generation_range *ranges; /* MAX_HEAP_RANGES */
};

bool heap_walk_open(struct heap_walk *heap, struct profiler *profiler, struct walk *walk);
void heap_walk_close(struct heap_walk *heap);

/* Before `heap_walk_after_gc`. It takes the runtime's locks, so not in a forked child. */
void heap_walk_find_ranges(struct heap_walk *heap);

/* Both return false when the walk was abandoned or got lost. */

/* Inside our own suspension, with no background collection running. */
bool heap_walk_suspended(struct heap_walk *heap);
/* Inside GarbageCollectionFinished of a blocking collection, where the runtime refuses its own
 * walk. Needs MONITOR_GC or MONITOR_BASIC_GC. */
bool heap_walk_after_gc(struct heap_walk *heap);

/* After either has succeeded without the API, in the same child. `visit` returns true, and may also
 * be given free space. */
bool heap_walk_again(struct heap_walk *heap, int32_t (*visit)(uintptr_t object, void *context),
                     void *context);

/* For the files that the walk is made of. Those with a result return false to end it. */

void heap_walk_set_place(struct heap_walk *heap, int generation);
/* Counts an object of any kind, and writes it if the snapshot is full. */
int32_t heap_walk_visit(struct heap_walk *heap, uintptr_t object);
/* Writes one that has been counted, reading it directly. */
int32_t heap_walk_write_object(struct heap_walk *heap, uintptr_t object, uint32_t number);

#endif
