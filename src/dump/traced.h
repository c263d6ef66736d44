/* Keeping all threads of another process still, with ptrace.
 *
 * The tracer is a thread of a child of ours, the holder, which does nothing else. The threads run
 * again when the tracer ends, however it ends, as the kernel then lets go of them. So neither our
 * death, nor our being stopped, nor a slow disk keeps them past the limit. */
#ifndef HEAPDB_DUMP_TRACED_H
#define HEAPDB_DUMP_TRACED_H

#include <sys/types.h>

#include "base/error.h"
#include "dump/process.h"

#define TRACED_HOLDER_NAME "heapdb-holder"

#ifdef __aarch64__
#define TRACED_MACHINE DUMP_ARM64
#else
#define TRACED_MACHINE DUMP_X64
#endif

enum stop_outcome {
    STOP_LATE, /* not all threads stopped in time */
    STOP_HELD,
    STOP_ENDED, /* the process is ending, or starting another program */
    STOP_REFUSED,
    STOP_TOO_MANY_THREADS,
    STOP_NO_HOLDER, /* we lack a thread, a timer or a descriptor */
};

struct traced {
    enum stop_outcome outcome;
    int cause;          /* the errno of STOP_REFUSED and STOP_NO_HOLDER */
    pid_t other_tracer; /* with STOP_REFUSED; 0 where there is none to be seen */
    int64_t deadline_ns;
    /* One that the kernel keeps waiting in a system call has a stack pointer, but no registers. */
    const struct dump_thread *threads;
    size_t thread_count;
    int64_t pause_ns; /* after `traced_release` */

    pid_t holder;
    int line; /* to the holder */
    struct hold *hold;
};

/* Starts the holder, and stops nothing yet. That forks, after which each page of ours faults at
 * its next write; so buffers for the pause are made after it. Unless it fails, call
 * `traced_release`. */
bool traced_open(struct traced *traced, pid_t pid, struct error *error);
/* Once, and for at most `limit_ns`, which may be NEVER. Sets `outcome`. */
void traced_stop(struct traced *traced, int64_t limit_ns);

/* False once the threads are known to run again. Safe in a signal handler. */
bool traced_is_held(const struct traced *traced);

/* Returns whether they stood still until now. `threads` are gone after it. */
bool traced_release(struct traced *traced);

#endif
