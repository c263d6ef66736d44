/* CoreCLR's part in the survey of malloc's heap (agent/malloc/survey.h). */
#ifndef HEAPDB_CORECLR_NATIVE_OWNERS_H
#define HEAPDB_CORECLR_NATIVE_OWNERS_H

#include "agent/coreclr/snapshot/heap_walk.h"

/* Before the pause. */
void native_owners_prepare(const struct heap_walk *heap);
/* In the forked child, after a walk that succeeded. */
void native_owners_survey(struct heap_walk *heap);

#endif
