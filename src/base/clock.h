#ifndef HEAPDB_BASE_CLOCK_H
#define HEAPDB_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* A deadline; NEVER for a wait too long to count. */
static inline int64_t clock_after(int64_t wait_ns)
{
    int64_t now = clock_now();
    return wait_ns < NEVER - now ? now + wait_ns : NEVER;
}

static inline int64_t clock_earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

#endif
