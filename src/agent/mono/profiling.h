/* Allocation samples and the code map, for one session at a time. */
#ifndef HEAPDB_AGENT_MONO_PROFILING_H
#define HEAPDB_AGENT_MONO_PROFILING_H

#include <mono/metadata/profiler.h>

#include "agent/session.h"

/* At start-up, the only time at which Mono can be told to report allocations. */
void profiling_prepare(MonoProfilerHandle profiler, bool wants_allocations);

/* See `struct runtime`. The last two do nothing for any other session than the one that follows. */
bool profiling_follow(struct session *session, uint32_t flags);
void profiling_tick(struct session *session);
void profiling_unfollow(struct session *session);

/* With the hold, before the domain's methods are freed. */
void profiling_unload_domain(MonoDomain *domain);

#endif
