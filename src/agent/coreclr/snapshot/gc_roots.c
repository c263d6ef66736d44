#include "agent/coreclr/snapshot/gc_roots.h"

#include "clr/finalizer_queue.h"
#include "clr/handles.h"

struct batch {
    struct walk *walk;
    uint8_t kind;
    size_t count;
    uint64_t addresses[WALK_LONGEST_BATCH];
};

static void send_batch(struct batch *batch)
{
    if (batch->count)
        walk_add_root_batch(batch->walk, batch->kind, batch->addresses, batch->count);
    batch->count = 0;
}

static void add_address(struct batch *batch, uint8_t kind, uintptr_t address)
{
    _Static_assert(WALK_LONGEST_BATCH % 2 == 0, "no pair is split");
    if (kind != batch->kind || batch->count == WALK_LONGEST_BATCH)
        send_batch(batch);
    batch->kind = kind;
    batch->addresses[batch->count++] = address;
}

static bool add_handle(void *context, enum handle_kind kind, uintptr_t target, uintptr_t value)
{
    struct batch *batch = context;
    if (kind == HANDLE_COUNTED) {
        walk_add_root(batch->walk, ROOT_STRONG | WIRE_ROOT_IS_CONSERVATIVE, target, "COM wrapper");
    } else if (kind != HANDLE_DEPENDENT) {
        add_address(batch, kind == HANDLE_PINNED ? ROOT_PINNED : ROOT_STRONG, target);
    } else if (value) {
        add_address(batch, WIRE_DEPENDENT_PAIRS, target);
        add_address(batch, WIRE_DEPENDENT_PAIRS, value);
    }
    return walk_tick(batch->walk);
}

static bool add_queued(void *context, uintptr_t object)
{
    struct batch *batch = context;
    add_address(batch, ROOT_FINALIZER_QUEUE, object);
    return walk_tick(batch->walk);
}

bool gc_roots_add_handles(const struct clr *clr, struct walk *walk)
{
    struct batch batch = {.walk = walk};
    bool has_all = clr_handles_visit(clr, add_handle, &batch);
    send_batch(&batch);
    return has_all;
}

bool gc_roots_add_queued(const struct clr *clr, struct gc_bounds bounds, struct walk *walk)
{
    struct batch batch = {.walk = walk};
    bool has_all = clr_finalizer_queue_visit(clr, bounds, add_queued, &batch);
    send_batch(&batch);
    return has_all;
}
