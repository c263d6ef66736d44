#include "clr/regions.h"

#include "clr/ring_watch.h"

enum { REGION_IS_FROZEN = 0x1, REGION_IS_LARGE = 0x8, REGION_IS_PINNED = 0x200 };

struct region {
    uintptr_t start, end, reserved_end, flags, next;
};

struct listing {
    struct generation_range *ranges;
    uint32_t count;
    uint32_t room; /* counts empty regions too */
};

size_t clr_heap_count(const struct clr *clr)
{
    size_t count = clr_has(clr, CLR_GC_HEAPS) ? clr_member(clr, 0, CLR_GC_HEAP_COUNT) : 1;
    return count <= CLR_MAX_HEAPS ? count : 0;
}

bool clr_heap_find(const struct clr *clr, size_t index, uintptr_t *heap)
{
    *heap = clr_element(clr, clr_member(clr, 0, CLR_GC_HEAPS), index);
    return *heap || !clr_has(clr, CLR_GC_HEAPS);
}

static bool is_region_of(const struct region *region, int generation)
{
    uintptr_t kind = generation == GENERATION_LARGE    ? REGION_IS_LARGE
                     : generation == GENERATION_PINNED ? REGION_IS_PINNED
                                                       : 0;
    return region->start && region->start <= region->end && region->end <= region->reserved_end &&
           (region->flags & (REGION_IS_LARGE | REGION_IS_PINNED)) == kind;
}

/* Every generation has at least one region. */
static bool list_generation(const struct clr *clr, uintptr_t heap, int generation,
                            struct listing *listing)
{
    uintptr_t record = heap + clr_value(clr, CLR_HEAP_GENERATIONS) +
                       (uintptr_t)generation * clr_value(clr, CLR_GENERATION_SIZE);
    struct region region = {.next = clr_member(clr, record, CLR_GENERATION_FIRST_REGION)};
    struct ring_watch watch = {0};
    do {
        if (!listing->room || closes_ring(&watch, region.next))
            return false;
        listing->room--;
        if (!CLR_MEMBERS(clr, region.next, &region, CLR_REGION_START, CLR_REGION_END,
                         CLR_REGION_RESERVED_END, CLR_REGION_FLAGS, CLR_REGION_NEXT) ||
            !is_region_of(&region, generation))
            return false;
        if (region.end > region.start)
            listing->ranges[listing->count++] = (struct generation_range){
                .generation = region.flags & REGION_IS_FROZEN ? GENERATION_FROZEN : generation,
                .start = region.start,
                .size = region.end - region.start,
                .reserved_size = region.reserved_end - region.start};
    } while (region.next);
    return true;
}

bool clr_regions_salvage(const struct clr *clr, struct generation_range *ranges, uint32_t capacity,
                         uint32_t *count)
{
    struct listing listing = {.ranges = ranges, .room = capacity};
    size_t heap_count = clr_knows(clr->layout, PART_REGIONS) ? clr_heap_count(clr) : 0;
    bool is_whole = heap_count > 0;
    for (size_t i = 0; i < heap_count; i++) {
        uintptr_t heap = 0;
        bool has_heap = clr_heap_find(clr, i, &heap);
        for (int generation = 0; generation <= GENERATION_PINNED; generation++)
            is_whole &= has_heap && list_generation(clr, heap, generation, &listing);
    }
    *count = listing.count;
    return is_whole;
}

bool clr_regions_list(const struct clr *clr, struct generation_range *ranges, uint32_t capacity,
                      uint32_t *count)
{
    if (clr_regions_salvage(clr, ranges, capacity, count))
        return true;
    *count = 0;
    return false;
}

static bool comes_before(const struct generation_range *one, const struct generation_range *other)
{
    return one->start != other->start ? one->start < other->start
                                      : one->generation > other->generation;
}

static void sift_down(struct generation_range *ranges, size_t at, size_t count)
{
    struct generation_range range = ranges[at];
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && comes_before(&ranges[child], &ranges[child + 1]);
        if (!comes_before(&range, &ranges[child]))
            break;
        ranges[at] = ranges[child];
    }
    ranges[at] = range;
}

/* A heap sort, as qsort may allocate. */
void clr_ranges_sort(struct generation_range *ranges, size_t count)
{
    for (size_t at = count / 2; at-- > 0;)
        sift_down(ranges, at, count);
    while (count-- > 1) {
        struct generation_range last = ranges[count];
        ranges[count] = ranges[0];
        ranges[0] = last;
        sift_down(ranges, 0, count);
    }
}
