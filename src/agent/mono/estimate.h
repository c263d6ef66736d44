/* What a walk would cost, judged by the heap's size and the last whole walk. */
#ifndef HEAPDB_AGENT_MONO_ESTIMATE_H
#define HEAPDB_AGENT_MONO_ESTIMATE_H

#include "agent/session.h"

/* With the hold. */
void estimate_learn(const struct walk *walk);

/* A time that a walk of the heap as it is cannot beat; 0 when nothing is known. With the hold. */
uint64_t estimate_shortest_walk(void);

/* Fills in all but the method. False if the runtime is not running. */
bool estimate_snapshot(const struct take_request *request, struct estimate *estimate);

#endif
