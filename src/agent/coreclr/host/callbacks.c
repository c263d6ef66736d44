/* Hands the runtime's notifications to the parts that need them. */
#include "agent/coreclr/host/events.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/snapshot/fork_walk.h"
#include "agent/coreclr/snapshot/method.h"

static hresult module_load_finished(struct profiler *profiler, uintptr_t module, hresult status)
{
    /* The first module is the core library, loaded while the runtime starts. By the second it can
     * be suspended and traced, and none of the program's code has run. */
    if (profiler->is_resident && atomic_fetch_add(&profiler->modules_loaded, 1) == 1) {
        method_prepare(profiler);
        resident_start(&coreclr_runtime, profiler, &profiler->options);
    }
    if (status >= 0)
        FOLLOWERS_CALL(profiler, module_loaded, module);
    return COM_OK;
}

static hresult module_unload_started(struct profiler *profiler, uintptr_t module)
{
    /* This is the finalizer thread, which must not wait for long. */
    fork_walk_cut_short(&profiler->forked_child, 5 * SECOND_NS);
    FOLLOWERS_CALL(profiler, module_unloading, module);
    pthread_mutex_lock(&profiler->unload_lock);
    for (size_t i = 0; i < RESIDENT_MAX_SESSIONS; i++)
        if (profiler->sessions[i])
            session_forget_classes(profiler->sessions[i], module);
    modules_forget(&profiler->modules, module);
    atomic_fetch_add(&profiler->unload_count, 1);
    pthread_mutex_unlock(&profiler->unload_lock);
    return COM_OK;
}

static hresult thread_created(struct profiler *profiler, uintptr_t thread)
{
    threads_add(&profiler->threads, thread);
    return COM_OK;
}

static hresult thread_destroyed(struct profiler *profiler, uintptr_t thread)
{
    threads_remove(&profiler->threads, thread);
    return COM_OK;
}

static hresult suspend_started(struct profiler *profiler)
{
    gc_walk_on_suspend(&profiler->gc_walk);
    return COM_OK;
}

static hresult resume_finished(struct profiler *profiler)
{
    gc_walk_on_resume(&profiler->gc_walk);
    return COM_OK;
}

static hresult gc_started(struct profiler *profiler, int count, const int32_t *is_collected)
{
    int generation = 0;
    while (generation < 2 && generation + 1 < count && is_collected[generation + 1])
        generation++;
    suspension_enter_gc_callback(&profiler->suspension);
    FOLLOWERS_CALL(profiler, gc_started, generation);
    gc_walk_on_gc_started(profiler, generation);
    suspension_leave_gc_callback(&profiler->suspension);
    return COM_OK;
}

static hresult gc_finished(struct profiler *profiler)
{
    suspension_enter_gc_callback(&profiler->suspension);
    FOLLOWERS_CALL(profiler, gc_finished, agent_now());
    gc_walk_on_gc_finished(profiler);
    suspension_leave_gc_callback(&profiler->suspension);
    return COM_OK;
}

/* A failure ends the runtime's own slow walk of the heap. */
static hresult decline(void)
{
    return COM_FAIL;
}

static hresult root_references(struct profiler *profiler, uint32_t count, const uintptr_t *objects,
                               const uint32_t *kinds, const uint32_t *flags, const uintptr_t *ids)
{
    for (uint32_t i = 0; i < count; i++)
        gc_walk_on_root(profiler, objects[i], kinds[i], flags[i], ids[i]);
    return COM_OK;
}

static hresult weak_table_references(struct profiler *profiler, uint32_t count,
                                     const uintptr_t *keys, const uintptr_t *values)
{
    for (uint32_t i = 0; i < count; i++)
        gc_walk_on_dependent(profiler, keys[i], values[i]);
    return COM_OK;
}

static hresult event_delivered(struct profiler *profiler, uintptr_t provider, uint32_t id,
                               uint32_t version, uint32_t metadata_size, const uint8_t *metadata,
                               uint32_t size, const uint8_t *data)
{
    (void)metadata_size, (void)metadata;
    const struct event event = {.provider = provider,
                                .source = event_source_of(profiler, provider),
                                .id = id,
                                .version = version,
                                .data = data,
                                .size = size};
    if (event.source == SOURCE_RUNTIME) {
        background_gc_on_event(&profiler->background_gc, &event);
        gc_walk_on_event(profiler, &event);
    }
    FOLLOWERS_CALL(profiler, event, &event);
    return COM_OK;
}

void callbacks_install(com_method methods[CALLBACK_SLOT_COUNT])
{
    methods[CALLBACK_MODULE_LOAD_FINISHED] = (com_method)module_load_finished;
    methods[CALLBACK_MODULE_UNLOAD_STARTED] = (com_method)module_unload_started;
    methods[CALLBACK_THREAD_CREATED] = (com_method)thread_created;
    methods[CALLBACK_THREAD_DESTROYED] = (com_method)thread_destroyed;
    methods[CALLBACK_SUSPEND_STARTED] = (com_method)suspend_started;
    methods[CALLBACK_RESUME_FINISHED] = (com_method)resume_finished;
    methods[CALLBACK_OBJECT_REFERENCES] = (com_method)decline;
    methods[CALLBACK_GC_STARTED] = (com_method)gc_started;
    methods[CALLBACK_GC_FINISHED] = (com_method)gc_finished;
    methods[CALLBACK_ROOT_REFERENCES2] = (com_method)root_references;
    methods[CALLBACK_WEAK_TABLE_REFERENCES] = (com_method)weak_table_references;
    methods[CALLBACK_EVENT_DELIVERED] = (com_method)event_delivered;
}
