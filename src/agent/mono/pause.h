/* Following each stop of the world, and telling snapshots and per-collection counts of its stages.
 * All of them run on the thread that stopped it, which holds the GC lock.
 *
 *   a nursery collection        stop, start 0, end 0, restart
 *   a blocking major            stop, start 1, end 1, restart
 *   a concurrent major begins   stop, start 0, end 0, start 1, restart
 *   and ends                    stop, end 1, restart; announced as a nursery collection
 *   GC.Collect in between       stop, end 1, start 1, end 1, restart
 *   a domain is unloaded        stop, perhaps end 1, restart */
#ifndef HEAPDB_AGENT_MONO_PAUSE_H
#define HEAPDB_AGENT_MONO_PAUSE_H

#include <mono/metadata/profiler.h>

#include "agent/message.h"

struct pause {
    MonoProfilerHandle profiler;
    uint64_t start_ns;
    bool is_marking;        /* a concurrent major has begun and not ended */
    bool is_blocking_major; /* as announced; a nursery collection can also turn into one */
    bool begins_marking;    /* as announced */
    bool may_remove_domain; /* whose objects then go without being collected */
    bool has_started_major;
    bool has_ended[2]; /* a nursery collection, a major one */
};

void pause_follow(MonoProfilerHandle profiler);

/* Whether this thread is unloading a domain whose objects are still on the heap. */
void pause_set_unloading(bool is_unloading);
bool pause_is_unloading(void);

/* Says in the summary which collection has ended. */
void pause_describe(const struct pause *pause, struct wire_summary *summary);

#endif
