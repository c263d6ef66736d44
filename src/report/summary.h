/* The per-class summary of one snapshot, as `report` and `collect` print it. */
#ifndef HEAPDB_REPORT_SUMMARY_H
#define HEAPDB_REPORT_SUMMARY_H

#include "base/class_glob.h"
#include "report/table.h"
#include "store/snapshot.h"

struct summary_options {
    enum table_format format;
    size_t top;
    const struct class_glob *class_glob; /* or NULL */
    const char *sort_column;             /* or NULL for the largest first */
    bool insists_on_reach;               /* tell garbage apart however long it takes, or fail */
};

/* For people it also says what is counted, and whether that may include garbage. */
bool summary_print(FILE *out, struct store *store, const struct snapshot *snapshot,
                   const struct summary_options *options, struct error *error);

#endif
