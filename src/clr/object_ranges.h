/* Where objects lie end to end in a heap that the runtime has not prepared for a walk. There the
 * region that the program allocates in does not know its own end, and each thread holds a stretch
 * with nothing in it yet, its allocation context. All of this is for a world that is stopped. */
#ifndef HEAPDB_CLR_OBJECT_RANGES_H
#define HEAPDB_CLR_OBJECT_RANGES_H

#include "clr/regions.h"

struct object_ranges {
    struct generation_range *items;
    uint32_t count, capacity;
    uint64_t unused_bytes; /* of the allocation contexts */
    bool has_faults;       /* a region or context did not look right, and was left out */
};

static inline bool clr_knows_object_ranges(const struct clr_layout *layout)
{
    return clr_knows(layout, PART_ALLOCATION) && clr_knows(layout, PART_REGIONS) &&
           clr_knows(layout, PART_TYPES);
}

/* Whether no collection is under way, in the background or otherwise. */
bool clr_gc_is_at_rest(const struct clr *clr);

/* Turns what `clr_regions_list` gave into ranges of nothing but objects and free space, in address
 * order. `first_thread` heads .NET 8's list of threads. False unless all looks right, and
 * fits. A context that was missed starts with a word of 0, so no walk gets past it. */
bool clr_object_ranges_make(const struct clr *clr, uintptr_t first_thread,
                            struct object_ranges *ranges);

/* The same in steps, for a caller that lists the threads itself. They go on after a fault. */
void clr_object_ranges_begin(const struct clr *clr, struct object_ranges *ranges);
void clr_object_ranges_add_thread(const struct clr *clr, uintptr_t thread,
                                  struct object_ranges *ranges);
void clr_object_ranges_end(struct object_ranges *ranges);

/* Whether an object's first word is a class, or that of free space. */
bool clr_is_object_class(const struct clr *clr, uintptr_t word);

#endif
