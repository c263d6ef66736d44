/* The size at which CoreCLR's GC throws OutOfMemoryException, worked out as the GC does at
 * start-up. */
#ifndef HEAPDB_RECORD_GC_LIMIT_H
#define HEAPDB_RECORD_GC_LIMIT_H

#include "base/memory_limit.h"
#include "record/process.h"

struct gc_limit {
    int64_t bytes;   /* 0 when there is none */
    bool is_assumed; /* it depends on a runtimeconfig.json or a version that we could not read */
};

struct gc_limit gc_limit_of(const struct process *process, const struct memory_group *group);

#endif
