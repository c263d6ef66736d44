/* Turns the listed statics of a process that stands still into roots. */
#ifndef HEAPDB_DUMP_STATICS_H
#define HEAPDB_DUMP_STATICS_H

#include "agent/coreclr/types/static_list.h"
#include "dump/types.h"

/* It reads through `clr`, reorders the list, and may set its note. */
void dump_statics_visit(const struct dump_runtime *runtime, const struct clr *clr,
                        struct static_list *list, dump_static_visitor *visit, void *context);

#endif
