#include "agent/coreclr/snapshot/gc_roots.h"

#include "agent/coreclr/host/own_memory.h"
#include "clr/finalizer_queue.h"
#include "clr/handles.h"

static bool add_handle(void *walk, enum handle_kind kind, uintptr_t target, uintptr_t value)
{
    if (kind == HANDLE_COUNTED)
        walk_add_root(walk, ROOT_STRONG | WIRE_ROOT_IS_CONSERVATIVE, target, "COM wrapper");
    else if (kind != HANDLE_DEPENDENT)
        walk_add_root(walk, kind == HANDLE_PINNED ? ROOT_PINNED : ROOT_STRONG, target, NULL);
    else if (value)
        walk_add_link(walk, SLOT_DEPENDENT, target, value);
    return walk_tick(walk);
}

static bool add_queued(void *walk, uintptr_t object)
{
    walk_add_root(walk, ROOT_FINALIZER_QUEUE, object, NULL);
    return walk_tick(walk);
}

bool gc_roots_add(const struct clr_layout *layout, struct walk *walk)
{
    struct own_memory memory;
    struct gc_bounds bounds;
    own_memory_open(&memory, layout);
    bool has_all = gc_bounds_read(&memory.clr, &bounds) &&
                   clr_handles_visit(&memory.clr, add_handle, walk) &&
                   clr_finalizer_queue_visit(&memory.clr, bounds, add_queued, walk);
    own_memory_close(&memory);
    return has_all;
}
