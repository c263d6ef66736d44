/* What the threads hold, read with no collection: their stacks, and their unnamed statics. */
#ifndef HEAPDB_CORECLR_STACK_ROOTS_H
#define HEAPDB_CORECLR_STACK_ROOTS_H

#include "agent/walk.h"

struct profiler;
struct stack_roots;

/* Just before the pause, with the threads tracked. NULL without memory. */
struct stack_roots *stack_roots_prepare(struct profiler *profiler, struct walk *walk,
                                        bool has_collectible_code);
/* In our own suspension. False if some are missing, or the walk must be abandoned. */
bool stack_roots_read(struct stack_roots *roots);
/* Why that failed. */
const char *stack_roots_note(const struct stack_roots *roots);
/* After the pause: names them, and adds them to the walk. */
void stack_roots_add(struct stack_roots *roots);
/* Takes NULL. */
void stack_roots_free(struct stack_roots *roots);

#endif
