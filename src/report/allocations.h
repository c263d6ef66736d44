/* Who allocated what, as `allocs` prints it. */
#ifndef HEAPDB_REPORT_ALLOCATIONS_H
#define HEAPDB_REPORT_ALLOCATIONS_H

#include "base/class_glob.h"
#include "report/table.h"
#include "store/snapshot.h"

enum allocations_grouping { BY_CLASS, BY_METHOD, BY_STACK, BY_CLASS_AND_METHOD };

struct allocations_options {
    enum table_format format;
    size_t top;
    enum allocations_grouping by;
    bool show_wrappers;
    const struct class_glob *class_glob; /* or NULL */
    const char *method_glob;             /* or NULL; the method may be anywhere on the stack */
    int64_t recording_id;                /* 0: the latest that followed allocations */
};

bool allocations_print(FILE *out, struct store *store, const struct allocations_options *options,
                       struct error *error);
/* The same for what a snapshot with live samples still holds; in live_allocations.c. */
bool live_allocations_print(FILE *out, struct store *store, const struct snapshot *snapshot,
                            const struct allocations_options *options, struct error *error);

#endif
