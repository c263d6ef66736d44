/* What statics.c finds before the pause, and static_roots.c reads during it. */
#ifndef HEAPDB_CORECLR_STATICS_STATE_H
#define HEAPDB_CORECLR_STATICS_STATE_H

#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/types/static_list.h"

struct statics {
    uintptr_t domain;
    bool has_met_collectible;
    struct own_memory memory;
    struct static_list list;
};

#endif
