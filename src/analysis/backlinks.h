/* What refers to each object: a heap's graph turned round, once for a snapshot. */
#ifndef HEAPDB_ANALYSIS_BACKLINKS_H
#define HEAPDB_ANALYSIS_BACKLINKS_H

#include "analysis/heap.h"

struct backlinks {
    struct graph graph; /* its targets are the referrers, by id, and its slots are theirs */
    struct shelf *shelf;
};

bool backlinks_open(const struct heap *heap, struct backlinks *backlinks, struct error *error);
/* Also after a failed open. */
void backlinks_close(struct backlinks *backlinks);

#endif
