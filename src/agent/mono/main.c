/* The agent for Mono: `mono --profile=heapdb`. Its entry point, and the runtime's life and end. */
#include <mono/jit/jit.h>
#include <mono/metadata/mono-gc.h>
#include <stdlib.h>
#include <string.h>

#include "agent/mono/collections.h"
#include "agent/mono/fields.h"
#include "agent/mono/gate.h"
#include "agent/mono/names.h"
#include "agent/mono/pause.h"
#include "agent/mono/profiling.h"
#include "agent/mono/ranges.h"
#include "agent/mono/runtime_memory.h"
#include "agent/mono/settings.h"
#include "agent/mono/sgen.h"
#include "agent/mono/snapshot.h"
#include "agent/mono/state.h"
#include "agent/mono/value_fields.h"
#include "agent/profile.h"
#include "agent/resident.h"

/* Environment.Exit may have suspended a thread that has the hold. */
#define EXIT_HOLD_WAIT_NS (3 * SECOND_NS)

AGENT_EXPORT void mono_profiler_init_heapdb(const char *description);

static char runtime_version[64];
static atomic_bool has_exited;

/* The domain whose classes are about to be freed. The thread that does it has the hold. */
static MonoDomain *dying_domain;

struct question {
    MonoVTable *vtable;
    void *answer;
};

static uint32_t open_session(struct session *session)
{
    sgen_find();
    session->local = agent_map(sizeof(struct session_state));
    if (session->local)
        agent_prefault(session->local, offsetof(struct session_state, shapes));
    return 0;
}

static void close_session(struct session *session)
{
    agent_unmap(session->local, sizeof(struct session_state));
}

static void add_metadata(struct session *session, struct message *hello)
{
    (void)session;
    const char *pairs[] = {
        "runtime.flavor", "mono",    "runtime.version",
        runtime_version,  "gc.mode", settings_read().is_concurrent ? "sgen, concurrent" : "sgen",
    };
    for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
        message_text(hello, pairs[i]);
}

static bool measure_heap(uint64_t *limit_bytes, uint64_t *used_bytes)
{
    *limit_bytes = settings_read().max_heap_bytes;
    *used_bytes = runtime_memory_heap_size();
    return *limit_bytes != 0;
}

static bool follow(struct session *session, uint32_t flags)
{
    if (!check_session(session))
        return false;
    if ((flags & FOLLOW_PROFILE) && !profiling_follow(session, flags))
        return false;
    if (!(flags & FOLLOW_EVERY_GC) || collections_follow(session))
        return true;
    profiling_unfollow(session);
    return false;
}

static void unfollow(struct session *session)
{
    collections_unfollow(session);
    profiling_unfollow(session);
}

static void ask_for_name(void *context)
{
    struct question *question = context;
    names_describe(question->vtable, question->answer);
}

static void ask_for_layout(void *context)
{
    struct question *question = context;
    fields_describe_layout(mono_vtable_class(question->vtable), question->answer);
}

static void describe(void *session, uintptr_t vtable, struct class_description *description)
{
    (void)session;
    gate_call(ask_for_name, &(struct question){(MonoVTable *)vtable, description});
}

static bool describe_layout(void *session, uintptr_t vtable, struct message *layout)
{
    (void)session;
    return gate_call(ask_for_layout, &(struct question){(MonoVTable *)vtable, layout});
}

static void ask_for_values(void *context)
{
    struct question *question = context;
    value_fields_describe(mono_vtable_class(question->vtable), question->answer);
}

static bool describe_values(void *session, uintptr_t vtable, struct message *layout)
{
    (void)session;
    return gate_call(ask_for_values, &(struct question){(MonoVTable *)vtable, layout});
}

static const struct runtime mono_runtime = {
    .open = open_session,
    .close = close_session,
    .add_metadata = add_metadata,
    .take = snapshot_take,
    .estimate = snapshot_estimate,
    .survey = runtime_memory_survey,
    .measure_heap = measure_heap,
    .follow = follow,
    .tick = profiling_tick,
    .unfollow = unfollow,
    .describer = {.describe = describe,
                  .describe_layout = describe_layout,
                  .describe_values = describe_values},
};

static void forget_classes_of(struct session *session, void *domain)
{
    session_forget_classes(session, (uintptr_t)domain);
}

/* With NULL, it only names what has no name yet. */
static void forget_domain(void *domain)
{
    resident_visit_sessions(forget_classes_of, domain);
}

static void wait_for_hold(void *unused)
{
    (void)unused;
    gate_hold(UINT64_MAX);
}

static void on_domain_unloading(MonoProfiler *profiler, MonoDomain *domain)
{
    (void)profiler;
    gate_run_blocking(wait_for_hold, NULL);
    profiling_unload_domain(domain);
    dying_domain = domain;
    pause_set_unloading(true);
}

/* A collection can meet the domain's classes until its objects are removed. The first event after
 * that is the last at which those classes can still be named. */
static void forget_dying_domain(void)
{
    if (!pause_is_unloading())
        return;
    pause_set_unloading(false);
    gate_run_blocking(forget_domain, dying_domain);
}

static void on_assembly_unloading(MonoProfiler *profiler, MonoAssembly *assembly)
{
    (void)profiler, (void)assembly;
    forget_dying_domain();
}

static void on_domain_unloaded(MonoProfiler *profiler, MonoDomain *domain)
{
    (void)profiler, (void)domain;
    forget_dying_domain();
    if (gate_is_open())
        gate_release();
}

static void on_initialized(MonoProfiler *profiler)
{
    (void)profiler;
    runtime_memory_note_start();
    gate_open();
}

static void finish(void *unused)
{
    (void)unused;
    snapshot_stop_waiting();
    resident_exit(LAST_SNAPSHOT_ALWAYS);
    gate_hold(EXIT_HOLD_WAIT_NS);
    forget_domain(NULL);
    gate_close();
}

static void on_shutdown(MonoProfiler *profiler)
{
    (void)profiler;
    if (!atomic_exchange(&has_exited, true))
        gate_run_blocking(finish, NULL);
}

/* After an unhandled exception, Mono exits without shutting down. */
static void on_exit_without_shutdown(void)
{
    snapshot_stop_waiting();
    if (!atomic_exchange(&has_exited, true))
        resident_exit(LAST_SNAPSHOT_NEVER);
}

static void read_version(void)
{
    char *build = mono_get_runtime_build_info();
    struct text version = text_begin(runtime_version, sizeof runtime_version);
    text_add(&version, build);
    text_cut(&version, strcspn(runtime_version, " "));
    mono_free(build);
}

void mono_profiler_init_heapdb(const char *description)
{
    static bool is_loaded;
    if (is_loaded)
        return;
    is_loaded = true;
    const char *colon = strchr(description, ':');
    struct agent_options options = agent_options_read(colon ? colon + 1 : NULL);
    read_version();
    settings_learn();

    MonoProfilerHandle profiler = mono_profiler_create(NULL);
    ranges_follow(profiler);
    runtime_memory_follow();
    pause_follow(profiler);
    profiling_prepare(profiler, options.alloc);
    mono_profiler_set_runtime_initialized_callback(profiler, on_initialized);
    mono_profiler_set_runtime_shutdown_begin_callback(profiler, on_shutdown);
    mono_profiler_set_domain_unloading_callback(profiler, on_domain_unloading);
    mono_profiler_set_assembly_unloading_callback(profiler, on_assembly_unloading);
    mono_profiler_set_domain_unloaded_callback(profiler, on_domain_unloaded);
    if (resident_start(&mono_runtime, NULL, &options))
        atexit(on_exit_without_shutdown);
}
