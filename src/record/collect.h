/* One snapshot of a running process, as a recording of its own. */
#ifndef HEAPDB_RECORD_COLLECT_H
#define HEAPDB_RECORD_COLLECT_H

#include "record/target.h"

struct collected {
    struct process process;
    struct output output; /* left open until `collect_finish` */
    struct departure departure;
    struct snapshot snapshot;
    struct wire_estimate estimate; /* with TAKE_ESTIMATE */
};

/* TAKE_ESTIMATE and TAKE_FLOOR write no file. `label` may be NULL. */
bool collect(const struct capture_options *options, const char *label, struct collected *collected,
             struct error *error);
/* Call it also after a failure, and print the result first: this closes the output, then waits for
 * the agent to leave. Fails if the process has died. */
bool collect_finish(struct collected *collected, bool ok, struct error *error);

#endif
