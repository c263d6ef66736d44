/* Which way a snapshot is taken. */
#ifndef HEAPDB_CORECLR_METHOD_H
#define HEAPDB_CORECLR_METHOD_H

#include "agent/coreclr/host/profiler.h"

/* Whether it is taken at the end of a collection. */
static inline bool method_uses_gc(const struct profiler *profiler,
                                  const struct take_request *request)
{
    return (request->flags & (TAKE_GC | TAKE_NEXT_GC)) ||
           !(profiler->api_walks_heap || profiler->walks_unaided);
}

/* Whether the walk rests on something that we have not seen this runtime do, so that only a child
 * may risk it: outside a collection, that the guard against background collections holds; at the
 * end of one, that objects lie end to end. */
static inline bool method_must_fork(const struct profiler *profiler,
                                    const struct take_request *request)
{
    return method_uses_gc(profiler, request) ? !clr_knows(&profiler->layout, PART_OBJECTS)
                                             : !profiler->layout.is_tried;
}

/* A runtime that is ending cannot collect. */
static inline enum wire_last_snapshot method_at_exit(const struct profiler *profiler)
{
    return profiler->api_walks_heap  ? LAST_SNAPSHOT_ALWAYS
           : profiler->walks_unaided ? LAST_SNAPSHOT_IF_ONLY
                                     : LAST_SNAPSHOT_NEVER;
}

/* Before the first session, once the GC has started. */
void method_prepare(struct profiler *profiler);

/* For `struct runtime`. An unaided walk that missed is tried again. Where none succeeds or can be
 * made safe, a forced collection serves instead. A torn one is tried again too. */
bool method_plan_retry(struct session *session, const struct walk *walk,
                       struct take_request *request);

#endif
