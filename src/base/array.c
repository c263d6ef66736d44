#include "base/array.h"

#include <stdlib.h>
#include <string.h>

bool array_reserve_sized(void **items, size_t *capacity, size_t needed, size_t item_size,
                         struct error *error)
{
    if (needed <= *capacity)
        return true;
    if (needed > SIZE_MAX / 2 / item_size)
        return error_no_memory(error);
    size_t grown = *capacity + *capacity / 2 + 8;
    if (grown < needed)
        grown = needed;
    char *moved = realloc(*items, grown * item_size);
    if (!moved)
        return error_no_memory(error);
    memset(moved + *capacity * item_size, 0, (grown - *capacity) * item_size);
    *items = moved;
    *capacity = grown;
    return true;
}

size_t array_count_below_sized(const void *items, size_t count, size_t item_size,
                               size_t member_offset, uint32_t id)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint32_t *)((const char *)items + middle * item_size + member_offset) < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
