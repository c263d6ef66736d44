/* What traced.c and its holder share. */
#ifndef HEAPDB_DUMP_TRACED_HOLD_H
#define HEAPDB_DUMP_TRACED_HOLD_H

#include <stdatomic.h>

#include "dump/traced.h"

enum { HOLD_MAX_THREADS = 1 << 16 };

/* In shared memory, zeroed at first. */
struct hold {
    pid_t pid;
    int64_t limit_ns;
    /* A byte on it asks for the stop, one back says that all stand still, and its end lets go. */
    int line;
    int recorder_stat; /* /proc/PID/stat of the holder's parent */

    enum stop_outcome outcome;
    int cause;
    pid_t other_tracer;
    int64_t start_ns, deadline_ns;
    _Atomic int64_t end_ns;
    bool has_lasted; /* until the line ended */

    size_t thread_count;
    struct dump_thread threads[HOLD_MAX_THREADS];
};

/* All that the holder does, after the fork. Every signal is blocked. */
_Noreturn void holder_run(struct hold *hold);

#endif
