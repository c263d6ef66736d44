/* The live part of each stopped thread's stack, and its registers.
 *
 * Mono reports stack roots only for the generation that it collects, so we scan stacks ourselves.
 * SGen keeps each stopped thread's stack pointer in its record of the thread, with the registers
 * behind it. Where in the record is learnt by watching it being set for the stopping thread. */
#ifndef HEAPDB_AGENT_MONO_STACKS_H
#define HEAPDB_AGENT_MONO_STACKS_H

#include "agent/mono/ranges.h"

struct words {
    const uintptr_t *start;
    size_t count;
};

/* On the thread that stops the world, just before and just after. */
void stacks_before_stop(void);
void stacks_after_stop(void);

bool stacks_can_be_read(void);

/* While the world is stopped. False for a thread that holds no roots. */
bool stacks_read(const struct range *stack, struct words *live_part, struct words *registers);

#endif
