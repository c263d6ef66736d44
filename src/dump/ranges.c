#include "dump/ranges.h"

/* No address of a process has a higher bit, so sums of ranges that do not overlap stay small. */
#define ADDRESS_LIMIT (UINT64_C(1) << 56)

static bool is_plausible(const struct generation_range *range)
{
    return may_be_address(range->start) && range->size % sizeof(uintptr_t) == 0 &&
           range->start + range->size < ADDRESS_LIMIT;
}

/* Every collection moves or overwrites generation 0, and may put its survivors into 1. */
static void leave_out_young(struct object_ranges *ranges, struct losses *losses)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ranges->count; i++) {
        if (ranges->items[i].generation >= 2)
            ranges->items[kept++] = ranges->items[i];
        else
            losses->bytes[LOST_MOVING] += ranges->items[i].size;
    }
    ranges->count = kept;
}

static void leave_out_implausible(struct object_ranges *ranges)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < ranges->count; i++) {
        if (is_plausible(&ranges->items[i]))
            ranges->items[kept++] = ranges->items[i];
        else
            ranges->has_faults = true;
    }
    ranges->count = kept;
}

void dump_ranges_list(const struct dump_runtime *runtime, struct object_ranges *ranges,
                      struct losses *losses)
{
    const struct clr *clr = runtime->clr;
    bool is_listed = clr_regions_salvage(clr, ranges->items, ranges->capacity, &ranges->count);
    losses->is_moving = clr_member(clr, 0, CLR_GC_CHANGES_UNDER_WAY) != 0;
    clr_object_ranges_begin(clr, ranges);
    /* A collection has closed the threads' contexts, and will choose new current regions. */
    if (losses->is_moving)
        ranges->has_faults = false;
    for (size_t i = 0; i < runtime->thread_count && !losses->is_moving; i++)
        clr_object_ranges_add_thread(clr, runtime->threads[i].address, ranges);
    leave_out_implausible(ranges);
    clr_object_ranges_end(ranges);
    losses->lacks_regions = !is_listed || ranges->has_faults;
    for (uint32_t i = 0; i < ranges->count; i++)
        losses->heap_bytes += ranges->items[i].size;
    if (losses->is_moving)
        leave_out_young(ranges, losses);
}

static bool may_be_allocating(const struct dump_runtime *runtime)
{
    for (size_t i = 0; i < runtime->thread_count; i++)
        if (clr_member(runtime->clr, runtime->threads[i].address, CLR_THREAD_IS_COOPERATIVE))
            return true;
    return false;
}

/* Unless a thread's context ends there, or a collection has put the end there. */
static bool has_unclaimed_end(const struct clr *clr, uintptr_t heap,
                              const struct object_ranges *ranges)
{
    uintptr_t end = clr_member(clr, heap, CLR_HEAP_ALLOCATION_END);
    if (end == clr_member(clr, clr_member(clr, heap, CLR_HEAP_CURRENT_REGION), CLR_REGION_END))
        return false;
    for (uint32_t i = 0; i < ranges->count; i++)
        if (ranges->items[i].start + ranges->items[i].size == end)
            return true;
    return false;
}

bool dump_ranges_may_be_stale(const struct dump_runtime *runtime,
                              const struct object_ranges *ranges)
{
    size_t heap_count = may_be_allocating(runtime) ? clr_heap_count(runtime->clr) : 0;
    for (size_t i = 0; i < heap_count; i++) {
        uintptr_t heap = 0;
        if (clr_heap_find(runtime->clr, i, &heap) && has_unclaimed_end(runtime->clr, heap, ranges))
            return true;
    }
    return false;
}
