/* Tells the recorder where in its method's IL a frame is. Mono knows that only under --debug. */
#ifndef HEAPDB_AGENT_MONO_PLACES_H
#define HEAPDB_AGENT_MONO_PLACES_H

#include <mono/metadata/object.h>

#include "agent/profile.h"

/* Before a new profile is used. */
void places_reset(void);

/* Takes the method's frame, and returns it with the offset in it, where that can tell a line. */
uint64_t places_refine(struct profile *profile, uint64_t frame, MonoMethod *method,
                       MonoDomain *domain, int32_t native_offset);

#endif
