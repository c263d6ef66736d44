/* One object, what it refers to, and what refers to it. */
#ifndef HEAPDB_REPORT_OBJECT_REPORT_H
#define HEAPDB_REPORT_OBJECT_REPORT_H

#include "analysis/heap.h"
#include "report/table.h"

/* At most `top` rows of each direction. Needs HEAP_ALL. */
bool object_print(FILE *out, const struct heap *heap, uint32_t id, enum table_format format,
                  size_t top, struct error *error);

#endif
