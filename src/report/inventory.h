/* What a file holds, as `info` and `list` print it. */
#ifndef HEAPDB_REPORT_INVENTORY_H
#define HEAPDB_REPORT_INVENTORY_H

#include "report/table.h"
#include "store/store.h"

/* For programs: a row for each recording, with a column for each metadata key. */
bool inventory_print_recordings(FILE *out, struct store *store, enum table_format format,
                                struct error *error);
bool inventory_print_snapshots(FILE *out, struct store *store, enum table_format format, size_t top,
                               struct error *error);

#endif
