#include "agent/coreclr/background_gc.h"

#include "agent/coreclr/events.h"
#include "agent/coreclr/gc_threads.h"
#include "agent/coreclr/profiler.h"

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
    /* A collection whose first events we missed must have left its pause. Listing the threads waits
     * for that, as it takes the lock that a pause holds. */
    struct com_object *list = NULL;
    if (!tracker->event_session || COM_CALL(profiler->info, INFO_ENUM_THREADS, &list) < 0 || !list)
        return;
    COM_CALL(list, UNKNOWN_RELEASE);
    atomic_store(&tracker->has_whole_events, true);

    struct gc_threads threads;
    if (gc_threads_read(profiler->major_version, &threads) && threads.background_count == 0)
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
