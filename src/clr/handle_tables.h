/* Finding the segments in which the GC keeps its handles. At any time: a collection that frees one
 * meanwhile makes the visit fail. */
#ifndef HEAPDB_CLR_HANDLE_TABLES_H
#define HEAPDB_CLR_HANDLE_TABLES_H

#include "clr/layout.h"

/* A segment has blocks of handles, each block of one kind. */
enum { HANDLE_BLOCK_COUNT = 120, HANDLE_BLOCK_LENGTH = 64, NO_HANDLE_BLOCK = 255 };

/* A table's segments come one after another. Returns false to end the visit. */
typedef bool clr_segment_visitor(void *context, uintptr_t table, uintptr_t segment);

/* Those of all tables; needs PART_ROOTS. False unless all look right and were visited. */
bool clr_handle_segments_visit(const struct clr *clr, clr_segment_visitor *visit, void *context);

/* Where nothing leads to the tables, each is found by one of its segments. */
static inline bool clr_handle_tables_need_search(const struct clr_layout *layout)
{
    return layout->values[CLR_HANDLE_TABLE_SEGMENTS] == CLR_SEARCH;
}
/* The table whose segment lies at `address`, or 0. */
uintptr_t clr_handle_table_at(const struct clr *clr, uintptr_t address);
bool clr_handle_table_visit(const struct clr *clr, uintptr_t table, clr_segment_visitor *visit,
                            void *context);

#endif
