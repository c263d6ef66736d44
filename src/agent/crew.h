/* Threads that help one thread, the lead, through one pause. They are started before it and joined
 * after it. In between nobody takes a lock, and the lead waits only for helpers that have begun.
 *
 *     crew_start(crew, count);
 *     crew_call(crew, job);                   // from here on the world may be stopped
 *     while there is work: do a little of it, and crew_serve(crew);
 *     crew_recall(crew);                      // up to here
 *     crew_dismiss(crew);
 *
 * The runtime does not know the helpers, so they ask the lead for whatever needs it. */
#ifndef HEAPDB_AGENT_CREW_H
#define HEAPDB_AGENT_CREW_H

#include <stdatomic.h>

#include "agent/system.h"
#include "wire/wire.h"

enum { CREW_MAX_HELPERS = WIRE_MAX_WALKERS - 1 };

/* Helpers are numbered from 0. */
struct crew_job {
    void *context;
    void (*work)(void *context, uint32_t helper);   /* on the helper's thread */
    void (*errand)(void *context, uint32_t helper); /* on the lead's, while that helper waits */
};

/* Zero-initialise. It must not move once it has started. */
struct crew {
    _Atomic uint32_t stage, working_count;
    _Atomic uint32_t askers; /* a bit for each helper */
    struct crew_job job;
    uint32_t helper_count;
    struct crew_seat {
        struct crew *crew;
        pthread_t thread;
    } seats[CREW_MAX_HELPERS];
};

/* --- For the lead. Any one thread at a time may be that --- */

/* Sets `helper_count`, which is lower than `wanted` if threads cannot be had. */
void crew_start(struct crew *crew, uint32_t wanted);
/* At most once. A helper that gets no core before the recall never begins. */
void crew_call(struct crew *crew, struct crew_job job);

void crew_run_errands(struct crew *crew);
/* One load, unless a helper asks. */
static inline void crew_serve(struct crew *crew)
{
    if (unlikely(atomic_load_explicit(&crew->askers, memory_order_relaxed)))
        crew_run_errands(crew);
}

/* Refuses all further errands, and returns once no helper works. */
void crew_recall(struct crew *crew);
/* Not between the call and the recall, nor while the world is stopped. */
void crew_dismiss(struct crew *crew);

/* --- For a helper --- */

/* Returns once the lead has run its errand; or false, once it is clear that it never will. */
bool crew_ask(struct crew *crew, uint32_t helper);

#endif
