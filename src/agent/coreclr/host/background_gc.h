/* Whether a background collection is running. Walking the heap during one kills a Server GC
 * process, and shows edges to freed memory under Workstation GC.
 *
 * The profiler's GC callbacks cannot tell: a background collection gives Started and Finished as
 * a blocking one does, and a second Finished later, while the program runs. So a guest follows the
 * GC's events. The main profiler turns background GC off instead. */
#ifndef HEAPDB_CORECLR_BACKGROUND_GC_H
#define HEAPDB_CORECLR_BACKGROUND_GC_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "agent/coreclr/host/com.h"

struct event;
struct profiler;

enum background_state {
    BACKGROUND_UNKNOWN, /* one from before the events began may be running */
    BACKGROUND_IDLE,
    BACKGROUND_RUNNING,
};

struct background_gc {
    pthread_mutex_t lock; /* guards the next two */
    int watchers;
    uint64_t event_session;

    _Atomic(enum background_state) state;
    atomic_bool has_whole_events; /* every collection that starts now is seen from its start */
    atomic_bool met_unknown_one;  /* one from before the events began turned out to be running */
};

/* While the main profiler attaches, and until it leaves. Returns the attach's result: after COM_OK,
 * no background collection is running. */
hresult background_gc_turn_off(struct profiler *profiler);
/* Whether any instance of the agent has MONITOR_GC set for that. */
bool background_gc_is_turning_off(void);

/* Counted: the events are on while any session watches. */
void background_gc_watch(struct profiler *profiler);
void background_gc_unwatch(struct profiler *profiler);

/* Holds for as long as the world is stopped. */
enum background_state background_gc_state(struct profiler *profiler);

/* For WIRE_FENCED. */
void background_gc_rule_out_unknown(struct background_gc *tracker);

void background_gc_on_event(struct background_gc *tracker, const struct event *event);

#endif
