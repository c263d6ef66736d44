/* A module's private table from the rows of one kind of metadata to what the runtime has made of
 * them, such as classes or fields. The runtime only adds to it, and reads it without a lock too. */
#ifndef HEAPDB_CLR_ROW_TABLE_H
#define HEAPDB_CLR_ROW_TABLE_H

#include "clr/layout.h"

/* The table is a chain of these. The first lies in the module, and has the rows of its image. */
struct row_block {
    uintptr_t next, values, count;
    uintptr_t flag_mask; /* in the first block: the bits of a value that are not its address */
};

enum { MAX_ROW_BLOCKS = 1 << 16 };

bool row_block_read(const struct clr *clr, uintptr_t address, struct row_block *block);

/* 0 for a row that has no value, and where `table` is no such table. */
uintptr_t row_table_get(const struct clr *clr, uintptr_t table, uint32_t token);

/* The first row that the module's image lacks, if the table has grown to it; else 0. */
uint32_t row_table_first_added(const struct clr *clr, uintptr_t table);

#endif
