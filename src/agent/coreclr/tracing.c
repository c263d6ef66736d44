/* The follower for --alloc and --rundown. */
#include "agent/coreclr/tracing.h"

#include <string.h>

static bool open_follower(void *state, struct profiler *profiler, struct session *session)
{
    struct tracing *tracing = state;
    tracing->profiler = profiler;
    tracing->session = session;
    if (!tracing_allocations_open(tracing))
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
    profile_tick(tracing->profile);
}

static void stop(void *state)
{
    tracing_allocations_stop(state);
    tracing_code_stop(state);
}

static void close_follower(void *state)
{
    struct tracing *tracing = state;
    profile_close(tracing->profile);
    stack_walker_destroy(tracing->walker);
}

/* Other providers use the same event numbers. */
static bool is_runtime_provider(struct tracing *tracing, uintptr_t provider)
{
    enum { INFO_EVENT_PIPE_GET_PROVIDER_INFO = 105 };
    static const uint16_t runtime[] = u"Microsoft-Windows-DotNETRuntime";
    if (!atomic_load(&tracing->runtime_provider)) {
        uint16_t name[64] = {0};
        uint32_t length = 0;
        COM_CALL(tracing->profiler->info, INFO_EVENT_PIPE_GET_PROVIDER_INFO, provider,
                 sizeof name / sizeof *name, &length, name);
        if (memcmp(name, runtime, sizeof runtime) == 0)
            atomic_store(&tracing->runtime_provider, provider);
    }
    return provider == atomic_load(&tracing->runtime_provider);
}

static void on_event(void *state, const struct event *event)
{
    if (!is_runtime_provider(state, event->provider))
        return;
    tracing_allocations_on_event(state, event);
    tracing_code_on_event(state, event);
}

static void module_unloading(void *state, uintptr_t id)
{
    struct tracing *tracing = state;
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
