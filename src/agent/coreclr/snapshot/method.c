#include "agent/coreclr/snapshot/method.h"

#include "agent/coreclr/host/runtime_library.h"
#include "clr/object_ranges.h"

enum { MAX_MISSES = 3 };
/* Time for whatever misled the walk to pass. */
#define MISS_REST_NS (10 * MILLISECOND_NS)

void method_prepare(struct profiler *profiler)
{
    if (profiler->api_walks_heap || !suspension_is_safe(profiler))
        return;
    runtime_library_add_gc(&profiler->layout, profiler->info);
    profiler->walks_unaided = clr_knows_object_ranges(&profiler->layout) &&
                              profiler->layout.values[CLR_THREAD_CONTEXT] != CLR_NONE;
}

bool method_plan_retry(struct session *session, const struct walk *walk,
                       struct take_request *request)
{
    const struct profiler *profiler = session->context;
    if (walk->is_torn) {
        request->torn_count++;
        return true;
    }
    if (!profiler->walks_unaided || method_uses_gc(profiler, request) || walk->state != WALK_OK)
        return false;
    if (walk->has_missed && ++request->miss_count < MAX_MISSES) {
        agent_sleep(MISS_REST_NS);
        return true;
    }
    /* What was only busy may well work the next time. */
    if (request->flags & TAKE_NO_GC && !walk->has_missed)
        return false;
    request->flags |= TAKE_GC;
    return (walk->has_missed || session->failure == FAILURE_BUSY) &&
           !atomic_load(&profiler->is_shutting_down);
}
