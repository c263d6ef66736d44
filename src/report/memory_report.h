/* Where a process's resident memory is and how that changed, as `memory` prints it. */
#ifndef HEAPDB_REPORT_MEMORY_REPORT_H
#define HEAPDB_REPORT_MEMORY_REPORT_H

#include "report/memory_lines.h"
#include "report/table.h"

struct memory_input {
    struct store *store;
    const struct snapshot *snapshot;
};

struct memory_options {
    enum table_format format;
    size_t top;                  /* of the images, the sizes and the owners */
    enum memory_listing listing; /* LISTING_COUNT: all for people, and the parts for programs */
};

/* There is at least one input, and the oldest comes first. Each process among them is shown at its
 * last snapshot that has parts, beside its first. */
bool memory_report_print(FILE *out, const struct memory_input *inputs, size_t count,
                         const struct memory_options *options, struct error *error);

#endif
