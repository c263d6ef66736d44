/* `record --every-gc`: starts the runtime's events, and hands each to the collection it is about.
 */
#include "agent/coreclr/collections/state.h"

#define KEYWORD_SURVIVAL UINT64_C(0x400000)
#define KEYWORD_PRIVATE_GC UINT64_C(0x1)

/* More than most programs have; those beyond cost a page fault for every few dozen. */
enum { PREFAULTED_CLASSES = 4096 };

static bool open_collections(void *state, struct profiler *profiler, struct session *session)
{
    struct collections *all = state;
    all->profiler = profiler;
    all->session = session;
    all->ledger.classes = session->classes;
    all->why_no_live = "a background collection from before the recording was still running";
    agent_prefault(all->ledger.accounts, PREFAULTED_CLASSES * sizeof *all->ledger.accounts);
    return hold_open(all) || session_fail_for_memory(session);
}

/* Between two of the GC's pauses, so that a collection is seen whole or not at all. */
static bool set_armed(struct collections *all, bool is_armed)
{
    bool is_suspended = suspension_enter(all->profiler) == SUSPENSION_HELD;
    atomic_store(&all->is_armed, is_armed && is_suspended);
    if (is_suspended)
        suspension_leave(all->profiler);
    return is_suspended;
}

static bool start(void *state)
{
    static const struct event_provider providers[] = {
        {RUNTIME_PROVIDER, KEYWORD_SURVIVAL, EVENT_LEVEL_INFORMATIONAL, NULL},
        {RUNTIME_PRIVATE_PROVIDER, KEYWORD_PRIVATE_GC, EVENT_LEVEL_INFORMATIONAL, NULL},
    };
    struct collections *all = state;
    /* It reads the heap inside the GC's pauses, and goes by the order of the GC's events. */
    if (!all->profiler->layout.is_tried || !clr_knows(&all->profiler->layout, PART_OBJECTS))
        return session_fail(
            all->session, FAILURE_UNSUPPORTED,
            "heapdb does not know this runtime well enough to follow its collections "
            "safely; record without --every-gc, or use a newer heapdb");
    if (!suspension_is_safe(all->profiler))
        return session_fail(all->session, FAILURE_UNSUPPORTED,
                            "the program has another profiler, and before .NET 9 it would hang if "
                            "both paused it at once; record without --every-gc, or start it "
                            "without that profiler or on .NET 9 or later");
    if (masks_set(all->profiler, &collections_follower, MONITOR_BASIC_GC | MONITOR_EVENT_PIPE))
        all->event_session =
            events_start_providers(all->profiler, providers, sizeof providers / sizeof *providers);
    if (!all->event_session)
        return session_fail(all->session, FAILURE_UNSUPPORTED,
                            "the runtime would not report its collections; end other tracing "
                            "tools, or record without --every-gc");
    return set_armed(all, true) ||
           session_fail(all->session, FAILURE_BUSY,
                        "the runtime would not pause: it is ending, or a debugger holds it; try "
                        "again");
}

static void stop(void *state)
{
    struct collections *all = state;
    if (atomic_load(&all->is_armed))
        set_armed(all, false);
    events_stop(all->profiler, all->event_session);
    all->event_session = 0;
    masks_set(all->profiler, &collections_follower, 0);
}

static void tick(void *state)
{
    struct collections *all = state;
    journal_post(&all->journal, all->session);
    /* While our events are on, the runtime ends that collection with a walk that is longer still.
     */
    if (all->event_session && atomic_load(&all->why_no_live) == counter_is_late &&
        atomic_load(&all->background.collection.is_open)) {
        stop(all);
        /* The runtime keeps an ended session's keywords on until the next one starts or ends. */
        events_stop(all->profiler, events_start(all->profiler, 0, EVENT_LEVEL_INFORMATIONAL));
        session_notice(
            all->session,
            "collections are no longer recorded, as following a background one would pass the "
            "pause limit; raise --max-pause, or use --interval with --fork");
    }
}

static void close_collections(void *state)
{
    hold_close(state);
    tick(state);
}

static void start_collection(struct collections *all, const struct event *event)
{
    uint32_t number = event_u32(event, 0);
    if (number == all->last_started)
        return;
    all->last_started = number;
    enum gc_type type = event_u32(event, 12);
    if (type == GC_TYPE_BACKGROUND)
        background_start(all, number);
    else
        blocking_start(all, number, (int)event_u32(event, 4), type);
}

static void on_event(void *state, const struct event *event)
{
    struct collections *all = state;
    if (!atomic_load(&all->is_armed))
        return;
    bool is_background_open = atomic_load(&all->background.collection.is_open);
    if (event->source == SOURCE_RUNTIME_PRIVATE) {
        if (is_background_open)
            background_on_private_event(all, event);
    } else if (event->source == SOURCE_OTHER) {
        background_on_session_end(all);
    } else if (event->id == EVENT_GC_START) {
        start_collection(all, event);
    } else if (event->id == EVENT_GC_END) {
        if (atomic_load(&all->blocking.collection.is_open))
            blocking_post(all);
        else if (event_u32(event, 4) == 2)
            background_end(all, event_u32(event, 0));
    } else if (atomic_load(&all->blocking.collection.is_open)) {
        blocking_on_event(all, event);
    } else if (is_background_open) {
        hold_on_event(all, event);
        background_on_event(all, event);
    }
}

static void on_gc_finished(void *state, uint64_t time_ns)
{
    struct collections *all = state;
    (void)time_ns;
    if (atomic_load(&all->is_armed) && atomic_load(&all->blocking.collection.is_open))
        blocking_finish(all);
}

const struct follower collections_follower = {
    .flags = FOLLOW_EVERY_GC,
    .state_size = sizeof(struct collections),
    .open = open_collections,
    .start = start,
    .tick = tick,
    .stop = stop,
    .close = close_collections,
    .event = on_event,
    .gc_finished = on_gc_finished,
};
