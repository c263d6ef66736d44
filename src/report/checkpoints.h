/* Named moments, and start-up times, as `checkpoints` prints them. */
#ifndef HEAPDB_REPORT_CHECKPOINTS_H
#define HEAPDB_REPORT_CHECKPOINTS_H

#include "report/table.h"
#include "store/store.h"

struct checkpoints_options {
    enum table_format format;
    size_t top;
    int64_t recording_id; /* 0: all */
    /* Instead of the checkpoints: the time from RuntimeInit to the first load of each method that
     * matches, less the time that the runtime was held for a tool. Or NULL. */
    const char *method_glob;
};

bool checkpoints_print(FILE *out, struct store *store, const struct checkpoints_options *options,
                       struct error *error);

#endif
