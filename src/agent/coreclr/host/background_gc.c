#include "agent/coreclr/host/background_gc.h"

#include <sys/resource.h>

#include "agent/coreclr/host/events.h"
#include "agent/coreclr/host/gc_threads.h"
#include "agent/coreclr/host/profiler.h"

/* Listing the threads takes the lock that a pause holds. */
static bool await_end_of_pause(struct profiler *profiler)
{
    struct com_object *list = NULL;
    if (COM_CALL(profiler->info, INFO_ENUM_THREADS, &list) < 0 || !list)
        return false;
    COM_CALL(list, UNKNOWN_RELEASE);
    return true;
}

/* --- For the main profiler --- */

/* A page fault can put a thread to sleep too. */
static bool has_waited_since(const struct rusage *before)
{
    struct rusage now;
    return getrusage(RUSAGE_THREAD, &now) == 0 && now.ru_nvcsw > before->ru_nvcsw &&
           now.ru_minflt == before->ru_minflt && now.ru_majflt == before->ru_majflt;
}

/* Of all instances of the agent. */
static atomic_int turning_off_count;

bool background_gc_is_turning_off(void)
{
    return atomic_load(&turning_off_count) > 0;
}

/* Asked for MONITOR_GC, the runtime forbids further background collections, and then waits for one
 * that is marked as running. It misses one that the GC has decided on and, in the same pause, is
 * about to start. There is no such one if the runtime did wait, or if the background threads sleep
 * through the end of that pause. */
hresult background_gc_turn_off(struct profiler *profiler)
{
    struct gc_threads before, after;
    struct rusage usage = {0};
    gc_threads_read(&profiler->layout, &before);
    getrusage(RUSAGE_THREAD, &usage);
    /* A tracer puts the thread to sleep in every system call. */
    bool is_traced = has_waited_since(&usage);
    atomic_fetch_add(&turning_off_count, 1);
    hresult result = COM_CALL(profiler->info, INFO_SET_EVENT_MASK2, MONITOR_GC, 0);
    bool has_waited = !is_traced && has_waited_since(&usage);
    /* Back to the usual mask. It stays off without the flag, which slows every collection down. */
    masks_set(profiler, &profiler->background_gc, 0);
    atomic_fetch_sub(&turning_off_count, 1);
    if (result < 0)
        return result;
    if (has_waited)
        return COM_OK;
    if (!await_end_of_pause(profiler))
        return COM_FAIL;
    gc_threads_read(&profiler->layout, &after);
    return gc_threads_have_slept(&before, &after) ? COM_OK : (hresult)RENDEZVOUS_ATTACH_AGAIN;
}

/* --- For a guest --- */

void background_gc_rule_out_unknown(struct background_gc *tracker)
{
    enum background_state unknown = BACKGROUND_UNKNOWN;
    if (atomic_load(&tracker->has_whole_events))
        atomic_compare_exchange_strong(&tracker->state, &unknown, BACKGROUND_IDLE);
}

static void start_watching(struct profiler *profiler)
{
    struct background_gc *tracker = &profiler->background_gc;
    tracker->event_session = events_start(profiler, EVENT_KEYWORD_GC, EVENT_LEVEL_INFORMATIONAL);
    /* A collection whose first events we missed must have left its pause. */
    if (!tracker->event_session || !await_end_of_pause(profiler))
        return;
    atomic_store(&tracker->has_whole_events, true);

    struct gc_threads threads;
    if (gc_threads_read(&profiler->layout, &threads) && threads.background_count == 0)
        background_gc_rule_out_unknown(tracker);
}

void background_gc_watch(struct profiler *profiler)
{
    struct background_gc *tracker = &profiler->background_gc;
    pthread_mutex_lock(&tracker->lock);
    if (tracker->watchers++ == 0 && profiler->role == ROLE_GUEST)
        start_watching(profiler);
    pthread_mutex_unlock(&tracker->lock);
}

void background_gc_unwatch(struct profiler *profiler)
{
    struct background_gc *tracker = &profiler->background_gc;
    pthread_mutex_lock(&tracker->lock);
    if (--tracker->watchers == 0) {
        atomic_store(&tracker->has_whole_events, false);
        events_stop(profiler, tracker->event_session);
        tracker->event_session = 0;
        atomic_store(&tracker->state, BACKGROUND_UNKNOWN);
    }
    pthread_mutex_unlock(&tracker->lock);
}

enum background_state background_gc_state(struct profiler *profiler)
{
    if (profiler->role != ROLE_GUEST)
        return BACKGROUND_IDLE;
    return atomic_load(&profiler->is_shutting_down) ? BACKGROUND_UNKNOWN
                                                    : atomic_load(&profiler->background_gc.state);
}

void background_gc_on_event(struct background_gc *tracker, const struct event *event)
{
    bool was_unknown = atomic_load(&tracker->state) == BACKGROUND_UNKNOWN;
    if (event->id == EVENT_GC_START) {
        enum gc_type type = event_u32(event, 12);
        if (was_unknown && type == GC_TYPE_DURING_BACKGROUND)
            atomic_store(&tracker->met_unknown_one, true);
        /* A background collection may begin with a young one that is announced as blocking, so
         * that type never ends one. */
        if (type == GC_TYPE_BLOCKING)
            background_gc_rule_out_unknown(tracker);
        else
            atomic_store(&tracker->state, BACKGROUND_RUNNING);
    } else if (event->id == EVENT_GC_END && event_u32(event, 4) == 2) {
        /* Two collections of generation 2 never overlap. */
        if (was_unknown)
            atomic_store(&tracker->met_unknown_one, true);
        atomic_store(&tracker->state, BACKGROUND_IDLE);
    }
}
