/* Where tasks, async methods and delegates keep the numbers of wire/calls.h. The runtime's API says
 * so before the pause, by the fields' names, and the pause only looks it up. */
#ifndef HEAPDB_CORECLR_CALL_CLASSES_H
#define HEAPDB_CORECLR_CALL_CLASSES_H

#include "agent/coreclr/types/loaded_types.h"

struct profiler;

enum { MACHINE_SLOT_BITS = 15 };

/* A class is 0 while it is not loaded, or lacks one of its fields. */
struct core_classes {
    uintptr_t task, delegate, continuation;
    uintptr_t method_info, loader; /* RuntimeMethodInfo and LoaderAllocator */
    uint32_t task_flags;
    uint32_t code, other_code, extra, keeper; /* of a delegate; see calls.c */
    uint32_t resume_info, continuation_state;
};

/* Zero-initialise. It only gains entries, so a collection may read it while it is refreshed. */
struct call_classes {
    struct core_classes core;
    bool has_core; /* it was searched for in this round */
    uint32_t machine_count;
    struct machine_class {
        _Atomic uintptr_t class;
        uint32_t state; /* the offset of `<>1__state` */
        bool is_collectible;
        uint64_t unload_count; /* the profiler's, when it was found */
    } machines[1 << MACHINE_SLOT_BITS];
};

/* For each loaded class, under the unload lock. */
void call_classes_meet(struct call_classes *classes, struct profiler *profiler,
                       const struct clr *clr, const struct loaded_types *types, uintptr_t class);

/* Where an object of the class has the state of an async method, or 0. It may run while the world
 * is stopped. */
uint32_t call_classes_state_offset(const struct call_classes *classes,
                                   const struct profiler *profiler, uintptr_t class);

#endif
