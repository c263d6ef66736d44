/* Which field a slot of thread-static or context-static storage belongs to.
 *
 * No function tells. Each domain has a hash table from field to slot, which is recognised by a
 * field that it must hold, and read through the kernel: a wrong guess cannot fault. */
#ifndef HEAPDB_AGENT_MONO_SPECIAL_STATICS_H
#define HEAPDB_AGENT_MONO_SPECIAL_STATICS_H

#include <mono/metadata/class.h>
#include <stdbool.h>
#include <stdint.h>

/* A thread's storage is a series of chunks; the first one starts with pointers to them all. */
enum { SPECIAL_CHUNK_COUNT = 8, SPECIAL_FIRST_CHUNK_SIZE = 1024 };

static inline size_t special_chunk_size(unsigned chunk)
{
    return (size_t)SPECIAL_FIRST_CHUNK_SIZE << (2 * chunk);
}

struct special_static {
    MonoClassField *field;
    bool is_per_context;
    unsigned chunk;
    uint32_t offset;
};

/* Visits those of all domains, none of which may be unloading. False if some may be missing. */
typedef void (*special_visitor)(const struct special_static *found, void *context);
bool special_statics_each(special_visitor visit, void *context);

#endif
