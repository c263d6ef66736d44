/* The `record` command's work: which processes are recorded, one after another, into one file. */
#ifndef HEAPDB_RECORD_RECORD_H
#define HEAPDB_RECORD_RECORD_H

#include "record/timeline.h"

struct record_options {
    struct capture_options capture;
    struct timeline_options timeline;
    char *const *command; /* to launch, or NULL */
    bool follows_restarts;
    int64_t duration_ns; /* or NEVER */
    int64_t ring_bytes;  /* or 0 */
};

/* Called when the file is closed and whole, which may be long before a launched command ends. */
typedef void record_report(const char *path, int64_t snapshot_count, const char *ended_by);

/* Fails, after the report, if a recorded process died. A launched command's exit status, unless it
 * is 0, becomes the error's. */
bool record(const struct record_options *options, record_report *report, struct error *error);

#endif
