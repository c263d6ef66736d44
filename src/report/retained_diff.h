/* Growth by holder: what each root leads to, in two full snapshots. */
#ifndef HEAPDB_REPORT_RETAINED_DIFF_H
#define HEAPDB_REPORT_RETAINED_DIFF_H

#include "report/table.h"
#include "store/snapshot.h"

bool retained_diff_print(FILE *out, struct store *before_store, const struct snapshot *before,
                         struct store *after_store, const struct snapshot *after,
                         enum table_format format, size_t top, struct error *error);

#endif
