/* The follower for --alloc and --rundown. */
#include "agent/coreclr/tracing/tracing.h"

#include <string.h>

static bool open_follower(void *state, struct profiler *profiler, struct session *session)
{
    struct tracing *tracing = state;
    tracing->profiler = profiler;
    tracing->session = session;
    if (!tracing_allocations_open(tracing) || !tracing_survivors_open(tracing))
        return false;
    tracing->profile = profile_open(session);
    return tracing->profile || session_fail_for_memory(session);
}

static bool start(void *state)
{
    struct tracing *tracing = state;
    return (tracing_code_start(tracing) && tracing_allocations_start(tracing)) ||
           session_fail(tracing->session, FAILURE_OTHER,
                        "the runtime refused to report code or allocations; end other tracing "
                        "sessions, or record without --alloc and --rundown");
}

static void tick(void *state)
{
    struct tracing *tracing = state;
    tracing_code_tick(tracing);
    tracing_older_tick(tracing);
    profile_tick(tracing->profile);
}

static void stop(void *state)
{
    struct tracing *tracing = state;
    /* Unloads went unheard too, so the runtime must not be asked about what was noted. */
    if (tracing->profiler->followers.went_deaf) {
        atomic_store(&tracing->older.waiting_count, 0);
        profile_report_deafness(tracing->profile);
    }
    tracing_allocations_stop(tracing);
    tracing_code_stop(tracing);
}

static void close_follower(void *state)
{
    struct tracing *tracing = state;
    tracing_survivors_close(tracing);
    profile_close(tracing->profile);
    stack_walker_destroy(tracing->walker);
}

static void on_event(void *state, const struct event *event)
{
    if (event->source != SOURCE_RUNTIME)
        return;
    tracing_allocations_on_event(state, event);
    tracing_code_on_event(state, event);
}

static void module_unloading(void *state, uintptr_t id)
{
    struct tracing *tracing = state;
    tracing_older_look_up(tracing, true);
    tracing_place_forget(tracing, id);
    profile_unload_owner(tracing->profile, id);
}

const struct follower tracing_follower = {
    .flags = FOLLOW_PROFILE,
    .state_size = sizeof(struct tracing),
    .install = tracing_allocations_install,
    .prepare = tracing_allocations_prepare,
    .open = open_follower,
    .start = start,
    .tick = tick,
    .stop = stop,
    .close = close_follower,
    .event = on_event,
    .module_unloading = module_unloading,
};
