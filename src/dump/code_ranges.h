/* From an address of managed code to its MethodDesc, by the runtime's own map of the ranges that
 * hold code. It is described in docs/design/datacontracts/ExecutionManager.md of dotnet/runtime. */
#ifndef HEAPDB_DUMP_CODE_RANGES_H
#define HEAPDB_DUMP_CODE_RANGES_H

#include "dump/runtime.h"

/* Set `runtime`, and zero the rest. */
struct code_ranges {
    const struct dump_runtime *runtime;
    uintptr_t map;
    unsigned search_count;
    uint64_t fragment_count; /* that were read */
    size_t entry_points;     /* the offset of their table in a module's record of ReadyToRun code */
    uint64_t scanned_count;  /* buckets of such tables */
};

/* Both give 0 for a stub and for what cannot be read. The caller must still prove the result to be
 * a method. */
uintptr_t code_ranges_method_starting_at(struct code_ranges *ranges, uintptr_t address);
/* For code that has run. */
uintptr_t code_ranges_method_around(struct code_ranges *ranges, uintptr_t address);

/* The start of the ReadyToRun image in which an address lies, or 0. */
uintptr_t code_ranges_image_around(struct code_ranges *ranges, uintptr_t address);

#endif
