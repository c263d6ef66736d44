/* Which callbacks the runtime makes: the union of what each part of the agent needs. */
#ifndef HEAPDB_CORECLR_MASKS_H
#define HEAPDB_CORECLR_MASKS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

struct profiler;

enum { MAX_MASK_USERS = 12 };

struct masks {
    pthread_mutex_t lock;
    struct {
        const void *user;
        uint64_t mask;
    } wishes[MAX_MASK_USERS];
};

/* Says which callbacks `user` (any address of its own) needs from now on. False if the runtime
 * refuses. It takes a lock, so a callback may call it only in `prepare` and in the main profiler's
 * collections. */
bool masks_set(struct profiler *profiler, const void *user, uint64_t mask);

#endif
