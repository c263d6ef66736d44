#include "agent/memory/address_set.h"

#include <stdlib.h>

static bool absorb(struct address_range *range, struct address_range later)
{
    if (later.start < range->start || later.start > range->end)
        return false;
    if (later.end > range->end)
        range->end = later.end;
    return true;
}

void address_set_add(struct address_set *set, struct address_range range)
{
    struct address_range *last = set->count ? &set->ranges[set->count - 1] : NULL;
    if (range.start >= range.end || (last && absorb(last, range)))
        return;
    if (set->count == ADDRESS_SET_CAPACITY) {
        set->is_cut = true;
        return;
    }
    set->is_unsorted |= last && range.start < last->start;
    set->ranges[set->count++] = range;
}

static int by_start(const void *left, const void *right)
{
    const struct address_range *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void sort_and_join(struct address_set *set)
{
    qsort(set->ranges, set->count, sizeof *set->ranges, by_start);
    size_t last = 0;
    for (size_t i = 1; i < set->count; i++)
        if (!absorb(&set->ranges[last], set->ranges[i]))
            set->ranges[++last] = set->ranges[i];
    set->count = last + 1;
    set->is_unsorted = false;
}

bool address_set_has(struct address_set *set, uintptr_t address, uintptr_t *until)
{
    if (set->is_unsorted)
        sort_and_join(set);
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->ranges[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == set->count)
        return false;
    struct address_range next = set->ranges[low];
    bool is_inside = next.start <= address;
    uintptr_t change = is_inside ? next.end : next.start;
    if (change < *until)
        *until = change;
    return is_inside;
}
