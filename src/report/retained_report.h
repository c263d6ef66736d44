/* The biggest holders of a heap, as a tree. Both need HEAP_ALL. */
#ifndef HEAPDB_REPORT_RETAINED_REPORT_H
#define HEAPDB_REPORT_RETAINED_REPORT_H

#include "analysis/heap.h"
#include "base/class_glob.h"
#include "report/table.h"

enum { RETAINED_MAX_DEPTH = 64 };

struct retained_options {
    enum table_format format;
    size_t top;                          /* rows at the first level */
    size_t children;                     /* rows under each other row */
    uint32_t depth;                      /* levels in all, from 1 to RETAINED_MAX_DEPTH */
    const struct class_glob *class_glob; /* start at these instead of at the top; or NULL */
    uint32_t start_id;                   /* start at this object; or 0 */
    bool is_full;                        /* for people: full names, and a row for every step */
};

bool retained_print_objects(FILE *out, const struct heap *heap,
                            const struct retained_options *options, struct error *error);
bool retained_print_classes(FILE *out, const struct heap *heap,
                            const struct retained_options *options, struct error *error);

#endif
