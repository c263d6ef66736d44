/* The heaviest few of many, in memory for only those. */
#ifndef HEAPDB_ANALYSIS_RANKING_H
#define HEAPDB_ANALYSIS_RANKING_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct ranked {
    uint64_t weight;
    uint32_t id;
};

/* Set `top`, and zero the rest. The caller frees `items`. */
struct ranking {
    size_t top;
    struct ranked *items;
    size_t count, capacity;
    size_t offered;
    uint64_t floor; /* lighter ones have no chance */
};

bool ranking_offer(struct ranking *ranking, uint32_t id, uint64_t weight, struct error *error);
/* Leaves the `top` heaviest in order; of equal ones, the lower id first. */
void ranking_settle(struct ranking *ranking);

#endif
