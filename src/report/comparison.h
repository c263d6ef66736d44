/* The per-class growth between two snapshots, as `diff` prints it. */
#ifndef HEAPDB_REPORT_COMPARISON_H
#define HEAPDB_REPORT_COMPARISON_H

#include "report/summary.h"

struct comparison {
    struct store *before_store, *after_store;
    const struct snapshot *before, *after;
};

/* Warns of different platforms and, for people, names the two snapshots. */
bool comparison_introduce(FILE *out, const struct comparison *comparison, enum table_format format,
                          struct error *error);

/* A table for people leaves out unchanged classes, unless a glob chose them. With `shows_falls`,
 * the largest falls follow the top rows. */
bool comparison_print(FILE *out, const struct comparison *comparison,
                      const struct summary_options *options, bool shows_falls, struct error *error);

#endif
