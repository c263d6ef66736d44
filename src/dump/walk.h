/* Stepping from object to object through the ranges of a process that stands still. */
#ifndef HEAPDB_DUMP_WALK_H
#define HEAPDB_DUMP_WALK_H

#include "dump/ranges.h"
#include "dump/types.h"
#include "dump/walk_hook.h"

struct dump_walk {
    const struct dump_process *process;
    struct dump_types *types;
    struct walk *walk; /* its request says what is written */
    const struct walk_hook *hook;
    struct losses *losses;
    bool is_live; /* it stops at the first loss, and shows no progress */
    bool is_in_background_gc;

    /* What it found. */
    uint64_t free_bytes;
    bool has_marks; /* so a blocking collection has begun, which has moved nothing yet */
};

/* Fails for lack of memory and on a signal. A walk that was abandoned shows in its `state`. */
bool dump_walk_ranges(struct dump_walk *heap, const struct object_ranges *ranges,
                      struct error *error);

#endif
