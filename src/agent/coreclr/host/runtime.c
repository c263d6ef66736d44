/* What a session needs of CoreCLR. */
#include "agent/coreclr/host/gc_threads.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/snapshot/capture.h"
#include "agent/coreclr/snapshot/estimate.h"
#include "agent/coreclr/snapshot/method.h"
#include "agent/coreclr/snapshot/runtime_memory.h"
#include "agent/coreclr/types/field_names.h"
#include "agent/coreclr/types/type_names.h"
#include "agent/coreclr/types/value_fields.h"

/* Needs the unload lock. Returns how many sessions there are then. */
static int replace_session(struct profiler *profiler, struct session *from, struct session *to)
{
    int count = 0;
    for (size_t i = 0; i < RESIDENT_MAX_SESSIONS; i++) {
        if (from != to && profiler->sessions[i] == from)
            profiler->sessions[i] = from = to;
        count += profiler->sessions[i] != NULL;
    }
    return count;
}

static uint32_t open_session(struct session *session)
{
    struct profiler *profiler = session->context;
    pthread_mutex_lock(&profiler->unload_lock);
    replace_session(profiler, NULL, session);
    /* In the order of loading, so that copies of a module are numbered alike in every session. */
    modules_visit(&profiler->modules, NULL, NULL);
    pthread_mutex_unlock(&profiler->unload_lock);
    background_gc_watch(profiler);
    return background_gc_state(profiler) == BACKGROUND_UNKNOWN ? HELLO_WANTS_FENCE : 0;
}

static void close_session(struct session *session)
{
    struct profiler *profiler = session->context;
    background_gc_unwatch(profiler);
    pthread_mutex_lock(&profiler->unload_lock);
    if (replace_session(profiler, session, NULL) == 0)
        modules_close(&profiler->modules);
    pthread_mutex_unlock(&profiler->unload_lock);
    agent_unmap(session->local, sizeof(struct struct_index));
}

static void add_metadata(struct session *session, struct message *hello)
{
    const struct profiler *profiler = session->context;
    message_text(hello, "runtime.flavor");
    message_text(hello, "coreclr");
    message_text(hello, "runtime.version");
    message_text(hello, profiler->version);
    struct gc_threads threads;
    if (gc_threads_read(&profiler->layout, &threads) || threads.server_count) {
        message_text(hello, "gc.mode");
        message_text(hello, threads.server_count ? "server" : "workstation");
    }
}

static bool follow(struct session *session, uint32_t flags)
{
    struct profiler *profiler = session->context;
    if (session->is_fenced)
        background_gc_rule_out_unknown(&profiler->background_gc);
    return followers_start(session, flags);
}

static struct type_source *types_of(const struct session *session)
{
    return &((struct profiler *)session->context)->types;
}

static void describe_class(void *session, uintptr_t class, struct class_description *description)
{
    type_describe(types_of(session), class, description);
}

static bool describe_layout(void *context, uintptr_t class, struct message *layout)
{
    struct session *session = context;
    return session->local && field_names_describe(types_of(session), session->local, class, layout);
}

static bool describe_values(void *context, uintptr_t class, struct message *layout)
{
    struct session *session = context;
    struct profiler *profiler = session->context;
    return session->local && value_fields_describe(&profiler->types, session->local, class, layout);
}

const struct runtime coreclr_runtime = {
    .open = open_session,
    .close = close_session,
    .add_metadata = add_metadata,
    .take = capture_take,
    .plan_retry = method_plan_retry,
    .estimate = estimate_snapshot,
    .survey = runtime_memory_survey,
    .follow = follow,
    .tick = followers_tick,
    .unfollow = followers_stop,
    .describer = {.describe = describe_class,
                  .describe_layout = describe_layout,
                  .describe_values = describe_values},
};
