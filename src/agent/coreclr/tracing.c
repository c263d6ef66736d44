#include "agent/coreclr/profiler.h"

static bool open_follower(void *state, struct profiler *profiler, struct session *session)
{
    (void)state, (void)profiler;
    return session_fail(session, FAILURE_UNSUPPORTED,
                        "this agent cannot follow that on CoreCLR; record without the option");
}

const struct follower tracing_follower = {
    .flags = ~(uint32_t)FOLLOW_EVERY_GC, .state_size = 1, .open = open_follower};
