/* Checked growth and search for the arrays that everyone keeps as (items, count, capacity). */
#ifndef HEAPDB_BASE_ARRAY_H
#define HEAPDB_BASE_ARRAY_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Makes room for `needed` items. New room is zeroed. On failure the array is as it was. */
#define array_reserve(items, capacity, needed, error)                                              \
    array_reserve_sized((void **)(items), capacity, needed, sizeof **(items), error)

bool array_reserve_sized(void **items, size_t *capacity, size_t needed, size_t item_size,
                         struct error *error);

/* A list of object or class ids. Zero-initialise; the caller frees `ids`. */
struct id_list {
    uint32_t *ids;
    size_t count, capacity;
};

static inline bool id_list_add(struct id_list *list, uint32_t id, struct error *error)
{
    if (list->count == list->capacity &&
        !array_reserve(&list->ids, &list->capacity, list->count + 1, error))
        return false;
    list->ids[list->count++] = id;
    return true;
}

/* How many of the items, which ascend by their uint32_t `member`, have one below `id`. */
#define array_count_below(items, count, member, id)                                                \
    array_count_below_sized(items, count, sizeof *(items),                                         \
                            _Generic((items)->member, uint32_t                                     \
                                     : offsetof(__typeof__(*(items)), member)),                    \
                            id)

size_t array_count_below_sized(const void *items, size_t count, size_t item_size,
                               size_t member_offset, uint32_t id);

#endif
