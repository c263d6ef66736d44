#include "agent/coreclr/events.h"

#include <string.h>

#include "agent/coreclr/profiler.h"

struct provider_config {
    const uint16_t *name;
    uint64_t keywords;
    uint32_t level;
    const uint16_t *filter;
};

struct session_call {
    struct com_object *info;
    struct provider_config config;
    uint64_t session;
};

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
    COM_CALL(call->info, INFO_EVENT_PIPE_START_SESSION, 1, &call->config, false, &call->session);
    return NULL;
}

static void *stop_session(void *argument)
{
    struct session_call *call = argument;
    COM_CALL(call->info, INFO_EVENT_PIPE_STOP_SESSION, call->session);
    return NULL;
}

uint64_t events_start(struct profiler *profiler, uint64_t keywords, uint32_t level)
{
    static const char mask_user;
    struct session_call call = {.info = profiler->info,
                                .config = {.name = u"Microsoft-Windows-DotNETRuntime",
                                           .keywords = keywords,
                                           .level = level}};
    if (profiler_set_mask(profiler, &mask_user, MONITOR_EVENT_PIPE))
        run_on_spare_thread(start_session, &call);
    return call.session;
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
