#include "agent/mono/runtime_memory.h"

#include <mono/metadata/assembly.h>
#include <mono/metadata/mono-gc.h>

#include "agent/followed.h"
#include "agent/mono/settings.h"

/* What SGen had mapped before the program ran: the nursery and its own tables. */
static _Atomic int64_t first_heap_size;
static _Atomic int64_t assembly_count, dynamic_assembly_count;
static _Atomic int64_t handle_counts[MONO_GC_HANDLE_TYPE_MAX];

static void count_assembly(MonoAssembly *assembly, int change)
{
    assembly_count += change;
    if (mono_image_is_dynamic(mono_assembly_get_image(assembly)))
        dynamic_assembly_count += change;
}

static void on_assembly_loaded(MonoProfiler *profiler, MonoAssembly *assembly)
{
    (void)profiler;
    count_assembly(assembly, 1);
}

static void on_assembly_unloading(MonoProfiler *profiler, MonoAssembly *assembly)
{
    (void)profiler;
    count_assembly(assembly, -1);
}

static void on_handle_created(MonoProfiler *profiler, uint32_t handle, MonoGCHandleType type,
                              MonoObject *object)
{
    (void)profiler, (void)handle, (void)object;
    if (type < MONO_GC_HANDLE_TYPE_MAX)
        handle_counts[type]++;
}

static void on_handle_deleted(MonoProfiler *profiler, uint32_t handle, MonoGCHandleType type)
{
    (void)profiler, (void)handle;
    if (type < MONO_GC_HANDLE_TYPE_MAX)
        handle_counts[type]--;
}

void runtime_memory_follow(void)
{
    /* A profiler has one callback for each event, and main.c needs that of unloading too. */
    MonoProfilerHandle profiler = mono_profiler_create(NULL);
    mono_profiler_set_assembly_loaded_callback(profiler, on_assembly_loaded);
    mono_profiler_set_assembly_unloading_callback(profiler, on_assembly_unloading);
    mono_profiler_set_gc_handle_created_callback(profiler, on_handle_created);
    mono_profiler_set_gc_handle_deleted_callback(profiler, on_handle_deleted);
}

void runtime_memory_note_start(void)
{
    first_heap_size = mono_gc_get_heap_size();
}

uint64_t runtime_memory_heap_size(void)
{
    int64_t growth = first_heap_size ? mono_gc_get_heap_size() - first_heap_size : 0;
    return settings_read().nursery_bytes + (growth > 0 ? (uint64_t)growth : 0);
}

static void read_handle_counts(int64_t counts[GC_HANDLE_KIND_COUNT])
{
    counts[GC_HANDLES_WEAK] = handle_counts[MONO_GC_HANDLE_WEAK];
    counts[GC_HANDLES_STRONG] = handle_counts[MONO_GC_HANDLE_NORMAL];
    counts[GC_HANDLES_PINNED] = handle_counts[MONO_GC_HANDLE_PINNED];
    /* The agent counts a handle of its own a moment before it makes it. */
    int64_t weak_long =
        handle_counts[MONO_GC_HANDLE_WEAK_TRACK_RESURRECTION] - followed_handle_count();
    counts[GC_HANDLES_WEAK_LONG] = weak_long > 0 ? weak_long : 0;
}

bool runtime_memory_survey(struct session *session, const struct walk *walk, struct survey *survey,
                           struct runtime_counts *counts)
{
    (void)session, (void)walk;
    counts->assemblies = assembly_count;
    counts->dynamic_assemblies = dynamic_assembly_count;
    read_handle_counts(counts->handles);
    if (!survey)
        return false;
    survey->unplaced_gc_bytes = runtime_memory_heap_size();
    landmarks_claim(survey, NULL, NULL);
    return true;
}
