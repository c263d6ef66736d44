/* Snapshots through time, as `timeline` prints them. */
#ifndef HEAPDB_REPORT_TIMELINE_H
#define HEAPDB_REPORT_TIMELINE_H

#include "base/class_glob.h"
#include "report/table.h"
#include "store/snapshot.h"

struct timeline_options {
    enum table_format format;
    size_t top;
    bool may_group;                      /* a long table may give one row to several snapshots */
    const struct class_glob *class_glob; /* or NULL */
};

/* There is at least one snapshot, and the oldest comes first. A glob overwrites their totals. */
bool timeline_print(FILE *out, struct store *store, struct snapshot *const *snapshots, size_t count,
                    const struct timeline_options *options, struct error *error);

#endif
