/* What each snapshot tells of the process beyond its objects: WIRE_MEMORY. Start here. */
#ifndef HEAPDB_AGENT_MEMORY_MEASURE_H
#define HEAPDB_AGENT_MEMORY_MEASURE_H

#include "agent/memory/landmarks.h"
#include "agent/session.h"

/* They start as WIRE_UNMEASURED. */
struct runtime_counts {
    int64_t assemblies, dynamic_assemblies;
    int64_t handles[GC_HANDLE_KIND_COUNT];
    bool has_resolvers; /* see WIRE_RESOLVER_CLASS; it starts as false */
};

/* After the pause, and after the walk's frames. Also fills in the summary's sizes of the process
 * and the GC heap. False only when the connection is lost. */
bool measure_memory(struct session *session, struct walk *walk);

#endif
