/* From a process that stands still to a stored snapshot, by way of the agent's wire stream.
 *
 *     dump_snapshot_open      the process may still run
 *     dump_snapshot_prepare   if it does
 *     dump_snapshot_read      it stands still; both again after DUMP_TRY_AGAIN
 *     dump_snapshot_store     it may run again, and is still read for names
 *     dump_snapshot_close */
#ifndef HEAPDB_DUMP_SNAPSHOT_H
#define HEAPDB_DUMP_SNAPSHOT_H

#include "record/intake.h"

struct dump_process;
struct dump_runtime;
struct dump_snapshot;

struct dump_request {
    uint32_t flags; /* TAKE_FULL, TAKE_STRINGS and TAKE_VALUES; with none, a census */
    /* A process that runs on is read whole or not at all. A dump gives what is whole in it, and the
     * note says what is not. */
    bool is_live;
    const char *folder; /* for temporary files; it outlives the snapshot */
};

enum dump_outcome {
    DUMP_READ,
    /* These two are for a live process alone, and leave the reason in the `struct error`. */
    DUMP_TRY_AGAIN, /* it stopped inside a collection, or on a half-made object */
    DUMP_TOO_LONG,
};

/* `process` and `runtime` outlive the snapshot. */
bool dump_snapshot_open(struct dump_process *process, struct dump_runtime *runtime,
                        const struct dump_request *request, struct dump_snapshot **snapshot,
                        struct error *error);
/* Takes NULL. */
void dump_snapshot_close(struct dump_snapshot *snapshot);

/* For a live process, before each stop: does all that need not wait for it. */
bool dump_snapshot_prepare(struct dump_snapshot *snapshot, struct error *error);

/* Gives up at `deadline_ns` of `clock_now`, which may be NEVER. */
bool dump_snapshot_read(struct dump_snapshot *snapshot, int64_t deadline_ns,
                        enum dump_outcome *outcome, struct error *error);

/* What only the caller knows. */
struct dump_facts {
    struct snapshot_tags tags;
    int64_t time_ns;           /* since the recording began */
    int64_t pause_ns;          /* or UNMEASURED */
    int64_t working_set_bytes; /* or UNMEASURED */
    /* Or NULL. With it, the snapshot gets that count, its memory limits and its container's use. */
    const struct process *live_process;
    int64_t thread_count;
};

/* After DUMP_READ: adds it to the output's current recording, with the runtime's flavor, version
 * and GC mode. The caller begins and ends that recording. The method is "ptrace" for a live
 * process, and else "dump". */
bool dump_snapshot_store(struct dump_snapshot *snapshot, struct output *output,
                         const struct dump_facts *facts, struct snapshot *stored,
                         struct error *error);

#endif
