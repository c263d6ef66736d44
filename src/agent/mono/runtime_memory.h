/* Mono's side of agent/memory/measure.h: the size of its heap, and its counts. */
#ifndef HEAPDB_AGENT_MONO_RUNTIME_MEMORY_H
#define HEAPDB_AGENT_MONO_RUNTIME_MEMORY_H

#include <mono/metadata/profiler.h>

#include "agent/memory/measure.h"

/* Mono lists neither its handles nor its emitted assemblies, so they are counted from the start. */
void runtime_memory_follow(void);
/* When the runtime has started, and before the program runs. */
void runtime_memory_note_start(void);

/* What SGen has mapped for objects. It only reads a counter. */
uint64_t runtime_memory_heap_size(void);

/* For `struct runtime`. */
bool runtime_memory_survey(struct session *session, const struct walk *walk, struct survey *survey,
                           struct runtime_counts *counts);

#endif
