#include "agent/coreclr/snapshot/estimate.h"

#include "agent/child.h"
#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/snapshot/heap_sample.h"
#include "agent/coreclr/snapshot/method.h"
#include "agent/coreclr/snapshot/walkers.h"

/* For each object, roughly; doc/internals/benchmarks.md has the measurements. */
enum { CENSUS_NS = 5, FULL_NS = 15, COLLECTION_NS = 40, HEAP_DUMP_NS = 90, FILE_BYTES = 3 };
enum { VALUES_NS = 10, VALUES_FILE_BYTES = 7 }; /* on top of those */
enum { SMALL_HEAP_OBJECTS = 150000 };
/* A refusal assumes a machine that is this many times as fast. */
enum { BENEFIT_OF_DOUBT = 5 };
enum { CENSUS_MEMORY = 4 << 20, FULL_MEMORY = 6 << 20 };

/* A guest learns the roots from the runtime's own walk of every object, which nothing can end. */
static bool needs_heap_dump(const struct profiler *profiler, const struct take_request *request)
{
    return profiler->role == ROLE_GUEST && (request->flags & TAKE_FULL) &&
           method_uses_gc(profiler, request);
}

static bool forks(const struct profiler *profiler, const struct take_request *request)
{
    return (request->flags & TAKE_FORK) || method_must_fork(profiler, request);
}

/* What the walks add to the pause for each object. Walkers share only the agent's own. */
static uint64_t object_ns(const struct profiler *profiler, const struct take_request *request,
                          uint32_t walker_count)
{
    uint64_t own_ns = request->flags & TAKE_FULL ? FULL_NS : CENSUS_NS;
    own_ns += request->flags & TAKE_VALUES ? VALUES_NS : 0;
    return (forks(profiler, request) ? 0 : (own_ns + walker_count - 1) / walker_count) +
           (needs_heap_dump(profiler, request) ? HEAP_DUMP_NS : 0);
}

static bool sample_heap(struct session *session, uint64_t *object_count)
{
    const struct profiler *profiler = session->context;
    return heap_sample_count(&profiler->layout, (uintptr_t)profiler->info->methods, object_count);
}

bool estimate_heap_is_small(struct session *session)
{
    uint64_t objects = 0;
    return sample_heap(session, &objects) && objects < SMALL_HEAP_OBJECTS;
}

bool estimate_snapshot(struct session *session, const struct take_request *request,
                       struct estimate *estimate)
{
    bool is_full = request->flags & TAKE_FULL, is_forked = forks(session->context, request);
    estimate->method = request->flags & TAKE_NEXT_GC               ? METHOD_OWN_GC
                       : method_uses_gc(session->context, request) ? METHOD_FORCED_GC
                       : is_forked                                 ? METHOD_FORK
                                                                   : METHOD_SUSPEND;
    estimate->memory_bytes =
        is_full ? FULL_MEMORY + (int64_t)walk_block_count(request) * STREAM_BLOCK_SIZE
                : CENSUS_MEMORY;
    estimate->memory_bytes += (int64_t)(walkers_wanted(request) - 1) * HELPER_MEMORY;
    uint64_t objects = 0;
    if (!sample_heap(session, &objects))
        return true;
    /* Further walkers may find no free core, so the estimate does not count on them. */
    uint64_t pause_ns = objects * object_ns(session->context, request, 1) +
                        (is_forked ? anonymous_memory() / FORK_BYTES_PER_NS : 0);
    if (estimate->method == METHOD_FORCED_GC)
        pause_ns += objects * COLLECTION_NS;
    estimate->object_count = (int64_t)objects;
    estimate->pause_ns = (int64_t)pause_ns;
    if (is_full)
        estimate->file_bytes =
            estimate->object_count *
            (FILE_BYTES + (request->flags & TAKE_VALUES ? VALUES_FILE_BYTES : 0));
    return true;
}

bool estimate_check_pause(struct session *session, const struct take_request *request)
{
    uint64_t limit_ns = request->max_pause_ns * BENEFIT_OF_DOUBT;
    uint64_t each_ns = object_ns(session->context, request, walkers_wanted(request)), objects = 0;
    /* Most heaps would fit even if all their memory were the smallest objects. */
    if (!limit_ns || anonymous_memory() / MIN_OBJECT_SIZE * each_ns <= limit_ns ||
        !sample_heap(session, &objects) || objects * each_ns <= limit_ns)
        return true;
    unsigned long long pause_ms = objects * each_ns / MILLISECOND_NS + 1;
    return session_fail(session, FAILURE_PAUSE_LIMIT,
                        "the target was not paused: walking its roughly %llu objects would take "
                        "about %llu ms; use --fork%s, or raise --max-pause",
                        (unsigned long long)objects, pause_ms,
                        needs_heap_dump(session->context, request) ? " with no forced GC" : "");
}
