#include "agent/mono/pause.h"

#include <errno.h>
#include <mono/metadata/mono-gc.h>

#include "agent/mono/collections.h"
#include "agent/mono/snapshot.h"
#include "agent/mono/stacks.h"

static struct pause current;
static _Atomic pthread_t unloading_thread;

void pause_set_unloading(bool is_unloading)
{
    unloading_thread = is_unloading ? pthread_self() : (pthread_t)0;
}

bool pause_is_unloading(void)
{
    return pthread_equal(unloading_thread, pthread_self());
}

static void before_stop(uint32_t generation, bool is_serial)
{
    current = (struct pause){.profiler = current.profiler,
                             .start_ns = agent_now(),
                             .is_marking = current.is_marking,
                             .may_remove_domain = pause_is_unloading(),
                             .is_blocking_major = generation > 0 && is_serial,
                             .begins_marking = generation > 0 && !is_serial && !current.is_marking};
    stacks_before_stop();
}

static void after_stop(void)
{
    stacks_after_stop();
    if (snapshot_at_stop(&current) == STOP_MAY_COLLECT)
        collections_at_stop(&current);
}

static void at_start(bool is_major)
{
    current.has_started_major |= is_major;
    current.is_marking |= is_major;
    snapshot_at_start(&current, is_major);
    collections_at_start(&current, is_major);
}

static void at_end(bool is_major)
{
    current.has_ended[is_major] = true;
    current.is_marking &= !is_major;
    snapshot_at_end(&current);
}

static void on_gc_event(MonoProfiler *profiler, MonoProfilerGCEvent event, uint32_t generation,
                        mono_bool is_serial)
{
    (void)profiler;
    int programs_errno = errno;
    if (event == MONO_GC_EVENT_PRE_STOP_WORLD_LOCKED)
        before_stop(generation, is_serial);
    else if (event == MONO_GC_EVENT_POST_STOP_WORLD)
        after_stop();
    else if (event == MONO_GC_EVENT_START)
        at_start(generation > 0);
    else if (event == MONO_GC_EVENT_END)
        at_end(generation > 0);
    else if (event == MONO_GC_EVENT_PRE_START_WORLD)
        collections_at_restart(&current);
    else if (event == MONO_GC_EVENT_POST_START_WORLD)
        snapshot_after_restart(&current);
    errno = programs_errno;
}

void pause_follow(MonoProfilerHandle profiler)
{
    current.profiler = profiler;
    mono_profiler_set_gc_event_callback(profiler, on_gc_event);
}

void pause_describe(const struct pause *pause, struct wire_summary *summary)
{
    bool is_major = pause->has_ended[1];
    summary->gc_generation = is_major ? 2 : 0;
    summary->gc_number = mono_gc_collection_count(0) + mono_gc_collection_count(1);
    /* A concurrent major keeps what died while it was marking. */
    if (is_major)
        summary->flags |= pause->has_started_major ? SUMMARY_AFTER_FULL_GC : SUMMARY_BACKGROUND_GC;
}
