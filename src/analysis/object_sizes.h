/* Each object's own size, in two bytes unless it is large. */
#ifndef HEAPDB_ANALYSIS_OBJECT_SIZES_H
#define HEAPDB_ANALYSIS_OBJECT_SIZES_H

#include "base/array.h"

enum { SIZE_IS_LARGE = UINT16_MAX };

struct large_size {
    uint64_t size;
    uint32_t id, padding;
};

struct object_sizes {
    uint16_t *small;          /* by object id; SIZE_IS_LARGE for that size or more */
    struct large_size *large; /* in order of id */
    size_t large_count;
};

static inline uint64_t object_size(const struct object_sizes *sizes, uint32_t id)
{
    if (__builtin_expect(sizes->small[id] != SIZE_IS_LARGE, 1))
        return sizes->small[id];
    return sizes->large[array_count_below(sizes->large, sizes->large_count, id, id)].size;
}

#endif
