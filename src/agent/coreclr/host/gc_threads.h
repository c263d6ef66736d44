/* What /proc tells of the GC's own threads, which the runtime names. */
#ifndef HEAPDB_CORECLR_GC_THREADS_H
#define HEAPDB_CORECLR_GC_THREADS_H

#include "clr/layout.h"

struct gc_threads {
    int server_count, background_count;
    bool is_background_awake;
    uint64_t background_switches; /* grows whenever one of them has run */
};

enum rest { REST_UNKNOWN, REST_AWAKE, REST_ASLEEP };

/* Adds to `switches` how often the thread has left a processor. It may run while the world is
 * stopped. */
enum rest gc_thread_read_rest(int thread_id, uint64_t *switches);

/* False when the names cannot be read, or may mean something else on this version. */
bool gc_threads_read(const struct clr_layout *layout, struct gc_threads *threads);

/* Whether no background thread has run from the one reading to the other. */
static inline bool gc_threads_have_slept(const struct gc_threads *before,
                                         const struct gc_threads *after)
{
    return !after->is_background_awake && after->background_count == before->background_count &&
           after->background_switches == before->background_switches;
}

#endif
