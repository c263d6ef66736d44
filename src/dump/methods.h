/* The methods that delegates call and continuations resume, with no API to ask. */
#ifndef HEAPDB_DUMP_METHODS_H
#define HEAPDB_DUMP_METHODS_H

#include "agent/coreclr/types/type_source.h"
#include "dump/code_ranges.h"

struct dump_method {
    uintptr_t class; /* 0: no method with metadata was found */
    uint32_t token;
    bool is_missing; /* as its code cannot be read */
};

/* While the process stands still. For `key`, see agent/coreclr/types/call_classes.h. */
struct dump_method dump_method_find(struct code_ranges *ranges, uintptr_t key);

/* Adds nothing unless the metadata of its class has such a method. False if the process lacks what
 * it takes to tell. */
bool dump_method_add_name(struct type_source *source, struct dump_method method, struct text *name);

#endif
