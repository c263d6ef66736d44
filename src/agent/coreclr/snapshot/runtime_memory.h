/* CoreCLR's side of agent/memory/measure.h: where its heaps lie, and its counts. */
#ifndef HEAPDB_CORECLR_RUNTIME_MEMORY_H
#define HEAPDB_CORECLR_RUNTIME_MEMORY_H

#include "agent/memory/measure.h"

/* For `struct runtime`. */
bool runtime_memory_survey(struct session *session, const struct walk *walk, struct survey *survey,
                           struct runtime_counts *counts);

#endif
