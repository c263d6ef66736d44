/* One object, what it refers to, and what refers to it. */
#ifndef HEAPDB_REPORT_OBJECT_REPORT_H
#define HEAPDB_REPORT_OBJECT_REPORT_H

#include "analysis/heap.h"
#include "report/table.h"

struct object_options {
    enum table_format format;
    size_t top;   /* rows of each direction */
    bool is_full; /* as in `path_print` */
};

/* Needs HEAP_ALL. */
bool object_print(FILE *out, const struct heap *heap, uint32_t id,
                  const struct object_options *options, struct error *error);

#endif
