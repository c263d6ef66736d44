/* The managed stack of the calling thread, from within one of the runtime's callbacks. */
#ifndef HEAPDB_CORECLR_TRACING_STACK_H
#define HEAPDB_CORECLR_TRACING_STACK_H

#include "agent/coreclr/host/com.h"
#include "agent/profile.h"

struct stack_walker;

/* `info` is the runtime's ICorProfilerInfo, with stack snapshots enabled. NULL without memory. */
/* `knows_frames`: this runtime's frames may be read directly, and not only through the API. */
struct stack_walker *stack_walker_create(struct com_object *info, bool knows_frames);
/* Takes NULL. */
void stack_walker_destroy(struct stack_walker *walker);

/* Gives frames as wire/profile.h has them, and returns how many. `epoch` is `profile_epoch`.
 * Sets `is_new` unless the same stack was walked before. */
size_t stack_walk(struct stack_walker *walker, uint64_t epoch, uint64_t frames[WIRE_MAX_FRAMES],
                  bool *is_new);

#endif
