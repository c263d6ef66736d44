#include "clr/gc_tables.h"

#include "clr/regions.h"

/* The tables take about one part in 100 of the addresses that they cover, or one in 500 without
 * the mark bits of background collections. */
enum { MOST_COVERED_PER_BYTE = 4096, LEAST_COVERED_PER_BYTE = 16 };

static uintptr_t member(const struct clr *clr, const uintptr_t *head, enum clr_item item)
{
    return head[clr_value(clr, item) / sizeof *head];
}

size_t clr_gc_tables_size(const struct clr *clr, const uintptr_t head[GC_TABLES_HEAD_WORDS],
                          uintptr_t heap_address)
{
    if (!clr_knows(clr->layout, PART_GC_TABLES))
        return 0;
    uintptr_t users = member(clr, head, CLR_TABLES_USERS),
              size = member(clr, head, CLR_TABLES_SIZE);
    uintptr_t lowest = member(clr, head, CLR_TABLES_LOWEST);
    uintptr_t highest = member(clr, head, CLR_TABLES_HIGHEST);
    bool is_head = users <= CLR_MAX_HEAPS && lowest <= heap_address && heap_address < highest &&
                   size >= (highest - lowest) / MOST_COVERED_PER_BYTE &&
                   size <= (highest - lowest) / LEAST_COVERED_PER_BYTE;
    return is_head && may_be_address(lowest) && may_be_address(highest) ? size : 0;
}
