/* The list that statics.c makes before the pause, and static_roots.c reads during it. */
#ifndef HEAPDB_CORECLR_STATIC_LIST_H
#define HEAPDB_CORECLR_STATIC_LIST_H

#include "agent/coreclr/host/own_memory.h"
#include "clr/thread_statics.h"

enum { MAX_STATICS = 1 << 16, STATIC_NAMES_CAPACITY = 4 << 20 };

#define STATICS_MISSING_NOTE "some statics were not found, so what they hold may have no root"

struct static_field {
    uintptr_t class;
    uint32_t token, name;
    bool is_per_thread, is_struct;
    bool api_knows; /* it answers for this field, once the class's constructor has finished */
    /* What we read ourselves, for when it does not */
    uintptr_t slot; /* where the reference lies for good, or 0 */
    struct thread_storage_key per_thread;
    uint32_t offset;
};

struct statics {
    uintptr_t domain;
    const char *note;
    bool has_met_collectible;
    bool is_misread; /* the API contradicted a `slot`, so none can be trusted */
    struct own_memory memory;
    size_t count, names_size;
    struct static_field fields[MAX_STATICS];
    char names[STATIC_NAMES_CAPACITY];
};

#endif
