#include "clr/gc_bounds.h"

#include "clr/regions.h"

/* The first region of the pinned generation; unlike the others, that list has no frozen ones. */
static uintptr_t some_heap_address(const struct clr *clr)
{
    uintptr_t heap = 0;
    if (!clr_heap_find(clr, 0, &heap))
        return 0;
    uintptr_t generation = heap + clr_value(clr, CLR_HEAP_GENERATIONS) +
                           GENERATION_PINNED * clr_value(clr, CLR_GENERATION_SIZE);
    return clr_member(clr, clr_member(clr, generation, CLR_GENERATION_FIRST_REGION),
                      CLR_REGION_START);
}

bool gc_bounds_read(const struct clr *clr, struct gc_bounds *bounds)
{
    struct {
        uintptr_t lowest, highest;
    } books;
    if (!clr_knows(clr->layout, PART_ROOTS) || !clr_knows(clr->layout, PART_REGIONS) ||
        !CLR_MEMBERS(clr, clr_member(clr, 0, CLR_GC_BOOKKEEPING), &books, CLR_BOOKKEEPING_LOWEST,
                     CLR_BOOKKEEPING_HIGHEST) ||
        !may_be_address(books.lowest) || books.lowest >= books.highest)
        return false;
    *bounds = (struct gc_bounds){books.lowest, books.highest - books.lowest};
    return gc_bounds_contain(*bounds, some_heap_address(clr));
}
