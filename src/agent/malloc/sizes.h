/* A histogram of the used chunks' sizes. It runs in the child. */
#ifndef HEAPDB_AGENT_MALLOC_SIZES_H
#define HEAPDB_AGENT_MALLOC_SIZES_H

#include "agent/malloc/heap.h"

struct size_row {
    uint64_t size, count, owned_count;
};

struct size_table;

struct size_table *sizes_create(struct malloc_heap *heap);
/* Finds or adds it. NULL once there are some 60,000 sizes, which takes tens of GiB. */
struct size_row *sizes_row(struct size_table *table, uint64_t size);
/* Copies the rows with the most bytes, and returns how many. */
size_t sizes_pick(const struct size_table *table, struct size_row *rows, size_t capacity);

#endif
