/* CoreCLR's side of following sampled objects (agent/followed.h): when a handle is safe to make
 * and to destroy. */
#include "agent/coreclr/host/guest_count.h"
#include "agent/coreclr/tracing/tracing.h"

enum { INFO_CREATE_HANDLE = 108, INFO_DESTROY_HANDLE = 109, INFO_GET_OBJECT_FROM_HANDLE = 110 };
enum { HANDLE_TYPE_WEAK = 1 };

static uintptr_t create_handle(void *context, uintptr_t object)
{
    struct com_object *info = context;
    uintptr_t handle = 0;
    return COM_CALL(info, INFO_CREATE_HANDLE, object, HANDLE_TYPE_WEAK, &handle) >= 0 ? handle : 0;
}

static uintptr_t read_handle(void *context, uintptr_t handle)
{
    struct com_object *info = context;
    uintptr_t object = 0;
    COM_CALL(info, INFO_GET_OBJECT_FROM_HANDLE, handle, &object);
    return object;
}

static void destroy_handle(void *context, uintptr_t handle)
{
    struct com_object *info = context;
    COM_CALL(info, INFO_DESTROY_HANDLE, handle);
}

/* A profiler that asks for MONITOR_GC is told of each new handle, and may look at its object. */
static bool are_handles_watched(const struct profiler *profiler)
{
    return guest_count_all_masks(profiler) & MONITOR_GC && !background_gc_is_turning_off();
}

bool tracing_survivors_open(struct tracing *tracing)
{
    struct profiler *profiler = tracing->profiler;
    struct session *session = tracing->session;
    if (!session->sample_key)
        return true;
    /* Our own mask proves that those of all profilers are where we look for them. */
    uint64_t own_mask = MONITOR_MODULE_LOADS | MONITOR_EVENT_PIPE;
    if (!clr_is(&profiler->layout, CLR_HAS_WEAK_HANDLES) ||
        (guest_count_all_masks(profiler) & own_mask) != own_mask)
        return true;
    const struct weak_handles handles = {create_handle, read_handle, destroy_handle,
                                         profiler->info};
    tracing->followed = followed_open(session->sample_key, &handles);
    return tracing->followed || session_fail_for_memory(session);
}

void tracing_survivors_add(struct tracing *tracing, const struct followed_sample *sample)
{
    if (!tracing->followed)
        return;
    /* An event comes before its object has a class. */
    if (tracing->session->follow_flags & FOLLOW_ALLOC_EXACT ||
        !are_handles_watched(tracing->profiler))
        followed_add(tracing->followed, sample);
    else
        followed_miss(tracing->followed);
}

/* No collection waits for our thread, and one that moves an object could write its new address to
 * a handle that we have just freed. So the handles of live objects go in a pause. */
static void destroy_live_handles(struct tracing *tracing)
{
    struct profiler *profiler = tracing->profiler;
    pthread_mutex_lock(&profiler->take_lock);
    if (!atomic_load(&profiler->is_shutting_down)) {
        bool is_paused =
            suspension_is_safe(profiler) && suspension_enter(profiler) == SUSPENSION_HELD;
        followed_destroy_handles(tracing->followed, false);
        if (is_paused)
            suspension_leave(profiler);
    }
    pthread_mutex_unlock(&profiler->take_lock);
}

void tracing_survivors_close(struct tracing *tracing)
{
    if (!tracing->followed)
        return;
    followed_withdraw(tracing->followed);
    if (!atomic_load(&tracing->profiler->is_shutting_down) &&
        followed_destroy_handles(tracing->followed, true) > 0)
        destroy_live_handles(tracing);
    followed_close(tracing->followed);
}
