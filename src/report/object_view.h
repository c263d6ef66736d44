/* `show` for people. */
#ifndef HEAPDB_REPORT_OBJECT_VIEW_H
#define HEAPDB_REPORT_OBJECT_VIEW_H

#include "report/object_report.h"

/* Referrers of one class and field share a row, unless `top` is SIZE_MAX. */
bool object_view_print(FILE *out, const struct heap *heap, uint32_t id,
                       const struct object_options *options, struct error *error);

#endif
