/* Stopping and resuming the program's managed threads. */
#ifndef HEAPDB_CORECLR_SUSPENSION_H
#define HEAPDB_CORECLR_SUSPENSION_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct profiler;

struct suspension {
    _Atomic(pthread_t) holder;
    int depth, turn;
    uint64_t start_ns; /* when the holder asked for it */
    /* A background collection's last callback can overlap a young collection's. */
    _Atomic(pthread_t) in_gc_callback[2];
};

enum suspension_result {
    SUSPENSION_HELD,
    SUSPENSION_IN_GC_CALLBACK, /* waiting for that collection to end would be a deadlock */
    SUSPENSION_REFUSED,
};

/* False where one of ours could overlap another profiler's, and hang the program. Only our own
 * instances wait for TURN_TO_SUSPEND. */
bool suspension_is_safe(const struct profiler *profiler);

/* Waits for a collection or another suspension to end. Nests on one thread. */
enum suspension_result suspension_enter(struct profiler *profiler);
/* After each SUSPENSION_HELD. */
void suspension_leave(struct profiler *profiler);

void suspension_enter_gc_callback(struct suspension *suspension);
void suspension_leave_gc_callback(struct suspension *suspension);

#endif
