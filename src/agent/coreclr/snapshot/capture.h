/* One snapshot on CoreCLR: what is prepared before the pause, done in it, and finished after. */
#ifndef HEAPDB_CORECLR_CAPTURE_H
#define HEAPDB_CORECLR_CAPTURE_H

#include "agent/coreclr/snapshot/fork_walk.h"
#include "agent/coreclr/snapshot/heap_walk.h"
#include "agent/session.h"

struct stack_roots;
struct statics;

struct capture {
    struct profiler *profiler;
    struct session *session;
    struct walk *walk;
    struct heap_walk heap;
    struct statics *statics;    /* of a full snapshot */
    struct stack_roots *stacks; /* of one with no collection */
    bool has_stacks;

    bool wants_fork;
    bool is_unguarded; /* a background collection may be running, so only a child may walk */
    struct fork_walk child;

    bool is_walked; /* by us; a child's result comes later */
};

/* For `struct runtime`. */
bool capture_take(struct session *session, struct walk *walk);

/* While the world is stopped: reads the statics, and walks or forks. */
void capture_heap(struct capture *capture, bool (*walk_heap)(struct heap_walk *heap));

/* Stops the world with no collection, which may be inside a suspension that this thread holds,
 * and calls `capture_heap`. Returns false, having done nothing, when that is not possible. */
bool capture_while_suspended(struct capture *capture);

#endif
