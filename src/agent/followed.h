/* Following sampled objects by weak handles, so that a snapshot can tell which of them it contains.
 *
 * There are at most FOLLOWED_CAPACITY handles, and under 25 MiB for their stacks, touched only as
 * they are needed. The threads that add samples also sweep away the dead, and thin the rest. */
#ifndef HEAPDB_AGENT_FOLLOWED_H
#define HEAPDB_AGENT_FOLLOWED_H

#include "agent/walk.h"

enum { FOLLOWED_CAPACITY = 1 << 15 };

/* A runtime's weak handles. 0 is no handle, and no object. */
struct weak_handles {
    uintptr_t (*create)(void *context, uintptr_t object);
    uintptr_t (*read)(void *context, uintptr_t handle); /* also while the world is stopped */
    void (*destroy)(void *context, uintptr_t handle);
    void *context;
};

struct followed;

/* The handles of all that are open, which are no handles of the program's. */
int64_t followed_handle_count(void);

/* --- On the thread of the session that follows --- */

/* Any instance of the agent finds it by `key`, which the recorder chose. NULL without memory. */
struct followed *followed_open(uint64_t key, const struct weak_handles *handles);

/* The end, in three steps, once no thread adds any more. The first waits for a snapshot that has
 * it. The second returns how many handles are left. The third takes NULL. */
void followed_withdraw(struct followed *followed);
size_t followed_destroy_handles(struct followed *followed, bool only_dead);
void followed_close(struct followed *followed);

/* --- On the thread that allocates, while no collection can run --- */

struct followed_sample {
    uintptr_t object; /* it is not looked at */
    uint64_t size;
    double bytes; /* what it stands for */
    const uint64_t *frames;
    size_t frame_count;
};

void followed_add(struct followed *followed, const struct followed_sample *sample);
/* For a sample that another profiler makes unsafe to follow. */
void followed_miss(struct followed *followed);

/* --- For a snapshot, in this order. Each does nothing when there are no samples for it. --- */

/* Before the pause. Samples can still be added, but none is removed until the release. */
void followed_hold(struct walk *walk);
/* While the world is stopped. */
void followed_locate(struct walk *walk);
/* After the pause: adds WIRE_LIVE_SAMPLES to the walk, and releases. */
void followed_send(struct walk *walk);
void followed_release(struct walk *walk);

#endif
