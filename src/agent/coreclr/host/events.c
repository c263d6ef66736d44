#include "agent/coreclr/host/events.h"

#include <string.h>

#include "agent/coreclr/host/profiler.h"

struct session_call {
    struct com_object *info;
    const struct event_provider *providers;
    uint32_t provider_count;
    uint64_t session;
};

enum event_source event_source_of(struct profiler *profiler, uintptr_t provider)
{
    static const uint16_t names[SOURCE_OTHER][48] = {RUNTIME_PROVIDER, RUNTIME_PRIVATE_PROVIDER};
    for (enum event_source each = 0; each < SOURCE_OTHER; each++)
        if (atomic_load(&profiler->providers[each]) == provider)
            return each;
    uint16_t name[sizeof *names / sizeof **names] = {0};
    uint32_t length = 0;
    COM_CALL(profiler->info, INFO_EVENT_PIPE_GET_PROVIDER_NAME, provider,
             sizeof name / sizeof *name, &length, name);
    for (enum event_source each = 0; each < SOURCE_OTHER; each++) {
        if (memcmp(name, names[each], sizeof name) == 0) {
            atomic_store(&profiler->providers[each], provider);
            return each;
        }
    }
    atomic_fetch_add(&profiler->other_event_count, 1);
    return SOURCE_OTHER;
}

uint32_t event_u32(const struct event *event, size_t offset)
{
    uint32_t value = 0;
    if (offset + sizeof value <= event->size)
        memcpy(&value, event->data + offset, sizeof value);
    return value;
}

uint64_t event_u64(const struct event *event, size_t offset)
{
    return event_u32(event, offset) | (uint64_t)event_u32(event, offset + sizeof(uint32_t)) << 32;
}

bool run_on_spare_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread;
    if (!agent_thread_start(&thread, work, argument))
        return false;
    agent_thread_join(thread);
    return true;
}

static void *start_session(void *argument)
{
    struct session_call *call = argument;
    COM_CALL(call->info, INFO_EVENT_PIPE_START_SESSION, call->provider_count, call->providers,
             false, &call->session);
    return NULL;
}

static void *stop_session(void *argument)
{
    struct session_call *call = argument;
    COM_CALL(call->info, INFO_EVENT_PIPE_STOP_SESSION, call->session);
    return NULL;
}

uint64_t events_start_providers(struct profiler *profiler, const struct event_provider *providers,
                                uint32_t count)
{
    struct session_call call = {
        .info = profiler->info, .providers = providers, .provider_count = count};
    run_on_spare_thread(start_session, &call);
    return call.session;
}

bool events_are_heard(struct profiler *profiler)
{
    static const char mask_user;
    /* No such provider exists, but every session ends with an event that describes the process. */
    const struct event_provider provider = {.name = u"Heapdb", .level = EVENT_LEVEL_INFORMATIONAL};
    uint64_t before = atomic_load(&profiler->other_event_count);
    if (!masks_set(profiler, &mask_user, MONITOR_EVENT_PIPE))
        return false;
    uint64_t session = events_start_providers(profiler, &provider, 1);
    events_stop(profiler, session);
    /* Without a session, as at shutdown or when tracers use all 64, nothing speaks against it. */
    return !session || atomic_load(&profiler->is_shutting_down) ||
           atomic_load(&profiler->other_event_count) != before;
}

uint64_t events_start(struct profiler *profiler, uint64_t keywords, uint32_t level)
{
    struct event_provider provider = {
        .name = RUNTIME_PROVIDER, .keywords = keywords, .level = level};
    return events_are_heard(profiler) ? events_start_providers(profiler, &provider, 1) : 0;
}

void events_stop(struct profiler *profiler, uint64_t session)
{
    struct session_call call = {.info = profiler->info, .session = session};
    /* A runtime that shuts down ends its sessions itself. One that is left on would call into a
     * profiler that has detached, so keep trying. */
    while (session && !atomic_load(&profiler->is_shutting_down) &&
           !run_on_spare_thread(stop_session, &call))
        agent_sleep(SECOND_NS);
}
