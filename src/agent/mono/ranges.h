/* The ranges of memory that Mono has registered as holding roots. Mono tells of each one once, so
 * they are followed from the start. Readers take no lock, and may run while the world is stopped.
 */
#ifndef HEAPDB_AGENT_MONO_RANGES_H
#define HEAPDB_AGENT_MONO_RANGES_H

#include <mono/metadata/profiler.h>
#include <stdbool.h>
#include <stdint.h>

struct range {
    const uintptr_t *start;
    size_t size; /* in bytes */
    MonoGCRootSource source;
    const void *key;  /* the vtable for statics; the runtime's record of the thread for a stack */
    const char *name; /* may be NULL */
    long thread_id;   /* for a stack: the kernel's */
};

void ranges_follow(MonoProfilerHandle profiler);

/* Start with `*cursor` at 0. False after the last one. */
bool ranges_next(size_t *cursor, struct range *range);

bool ranges_find(const void *start, struct range *range);

/* False when there was no memory to remember one. */
bool ranges_are_complete(void);

#endif
