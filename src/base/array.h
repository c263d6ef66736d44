/* Checked growth for the arrays that everyone keeps as (items, count, capacity). */
#ifndef HEAPDB_BASE_ARRAY_H
#define HEAPDB_BASE_ARRAY_H

#include <stddef.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Makes room for `needed` items. New room is zeroed. On failure the array is as it was. */
#define array_reserve(items, capacity, needed, error)                                              \
    array_reserve_sized((void **)(items), capacity, needed, sizeof **(items), error)

bool array_reserve_sized(void **items, size_t *capacity, size_t needed, size_t item_size,
                         struct error *error);

#endif
