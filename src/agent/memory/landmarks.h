/* Claiming the anonymous memory that is alike under every runtime. */
#ifndef HEAPDB_AGENT_MEMORY_LANDMARKS_H
#define HEAPDB_AGENT_MEMORY_LANDMARKS_H

#include "agent/memory/survey.h"

/* Libraries' variables, assemblies with no file, threads' stacks and malloc's memory. Call it after
 * the claims that need no search. `recognise`, which may be NULL, is shown the pages that are left.
 * Not on the main thread. */
void landmarks_claim(struct survey *survey, survey_recogniser *recognise, void *context);

#endif
