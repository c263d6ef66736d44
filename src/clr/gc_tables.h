/* The block in which the GC keeps its card table, mark bits and other tables of the heap. */
#ifndef HEAPDB_CLR_GC_TABLES_H
#define HEAPDB_CLR_GC_TABLES_H

#include "clr/layout.h"

enum { GC_TABLES_HEAD_WORDS = 8 };

/* The size of the block that starts with these words, if it is for a heap that has `heap_address`
 * in it; else 0. */
size_t clr_gc_tables_size(const struct clr *clr, const uintptr_t head[GC_TABLES_HEAD_WORDS],
                          uintptr_t heap_address);

#endif
