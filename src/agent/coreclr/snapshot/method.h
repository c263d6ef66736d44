/* Which way a snapshot is taken. */
#ifndef HEAPDB_CORECLR_METHOD_H
#define HEAPDB_CORECLR_METHOD_H

#include "agent/coreclr/host/profiler.h"

/* Whether it is taken at the end of a collection. */
static inline bool method_uses_gc(const struct profiler *profiler,
                                  const struct take_request *request)
{
    return (request->flags & (TAKE_GC | TAKE_NEXT_GC)) || !profiler->api_walks_heap;
}

#endif
