/* The table that the GC keeps for debuggers. Up to .NET 10 nothing else tells where its heaps are,
 * and no symbol names it. */
#ifndef HEAPDB_CLR_DEBUGGER_TABLE_H
#define HEAPDB_CLR_DEBUGGER_TABLE_H

#include "clr/layout.h"

typedef void clr_item_setter(void *context, enum clr_item item, int64_t value);

/* Searches `data` for it, by what no collection changes, and sets the items that it gives. */
void clr_debugger_table_read(const struct clr *clr, uintptr_t data, size_t data_size,
                             clr_item_setter *set, void *context);

#endif
