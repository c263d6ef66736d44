/* Counting the GC's handles by kind while the program runs, those that point to nothing too. */
#ifndef HEAPDB_CLR_HANDLE_COUNTS_H
#define HEAPDB_CLR_HANDLE_COUNTS_H

#include "clr/handle_tables.h"
#include "wire/memory_kinds.h"

/* Room for a table's head, and a cache for each kind. */
enum { HANDLE_TABLE_WORDS = 14 * 128 };

/* Start with all but `clr` zero. */
struct handle_counting {
    const struct clr *clr;
    int64_t counts[GC_HANDLE_KIND_COUNT];
    uintptr_t table, table_words[HANDLE_TABLE_WORDS];
};

/* A `clr_segment_visitor`. False for a segment that has gone or does not look right. */
bool clr_handles_count_segment(void *counting, uintptr_t table, uintptr_t segment);

#endif
