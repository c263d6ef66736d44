/* Walking a copy-on-write image of the target in a child process, so that the pause is only the
 * fork. The child counts into memory that it shares with us, and sends its frames through us. */
#ifndef HEAPDB_CORECLR_FORK_WALK_H
#define HEAPDB_CORECLR_FORK_WALK_H

#include <sys/types.h>

#include "agent/coreclr/snapshot/heap_walk.h"
#include "agent/session.h"

struct fork_walk {
    pid_t pid;              /* 0 when there is no child */
    _Atomic pid_t *running; /* set by the caller: where other threads learn of the child */
    int socket;
    struct fork_result *result;
};

/* While the world is stopped. False when the process may not or cannot fork, or has no room to. */
bool fork_walk_start(struct fork_walk *child, struct heap_walk *heap,
                     bool (*walk_heap)(struct heap_walk *heap));

/* On the session's thread, after the pause. The child is gone when it returns. */
bool fork_walk_finish(struct fork_walk *child, struct session *session, struct heap_walk *heap);

/* Waits until no child is running, and kills one that outlasts the patience. A child reads classes
 * from memory that it shares with the target, so none may be unloaded under it. */
void fork_walk_cut_short(_Atomic pid_t *running, uint64_t patience_ns);

#endif
