/* The runtime's managed threads, kept by us during a snapshot: asking the runtime for them from a
 * GC callback would wait for a lock that the collection holds. */
#ifndef HEAPDB_CORECLR_THREADS_H
#define HEAPDB_CORECLR_THREADS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct profiler;

/* The thread statics of threads beyond these are not found. */
enum { MAX_THREADS = 1 << 15 };

struct threads {
    /* Holding it keeps the threads in `ids` from being freed. Nobody waits with it held, so it may
     * be taken while the world is stopped. */
    pthread_mutex_t lock;
    bool is_tracking;
    bool is_whole; /* `ids` has every thread */
    uint64_t removals;
    size_t count;
    uintptr_t ids[MAX_THREADS];
};

void threads_track(struct profiler *profiler);
void threads_untrack(struct profiler *profiler);

void threads_add(struct threads *threads, uintptr_t id);
void threads_remove(struct threads *threads, uintptr_t id);

#endif
