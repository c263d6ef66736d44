/* Which managed classes own malloc's used chunks: an estimate, as any word that looks like a
 * pointer is taken for one. It runs in the child. doc/internals/malloc.md gives the rules. */
#ifndef HEAPDB_AGENT_MALLOC_OWNERS_H
#define HEAPDB_AGENT_MALLOC_OWNERS_H

#include "agent/class_table.h"
#include "agent/malloc/sizes.h"

struct owner_search;

/* From the runtime's agent. */
struct object_source {
    struct class_table *classes;
    /* Calls `owners_add_object` for each that may hold a native pointer; false if it cannot. */
    bool (*visit)(void *context, struct owner_search *search);
    void *context;
};

void owners_add_object(struct owner_search *search, uintptr_t class_key, const uintptr_t *fields,
                       size_t field_count);

/* Adds objects and resident bytes to `owners`, by class number, and owned chunks to `sizes`. It
 * takes the rest of the workspace. */
bool owners_find(struct malloc_heap *heap, const struct object_source *objects,
                 struct size_table *sizes, struct tally *owners);

#endif
