/* What TAKE_NATIVE adds to a snapshot: a walk of malloc's heap in a forked child. A runtime's agent
 * that forks for its own walk runs it in that child, where it can name owners too. */
#ifndef HEAPDB_AGENT_MALLOC_SURVEY_H
#define HEAPDB_AGENT_MALLOC_SURVEY_H

#include "agent/malloc/owners.h"
#include "agent/session.h"

/* Before the pause. NULL for lack of memory. */
struct malloc_survey *malloc_survey_open(void);
/* Takes NULL. */
void malloc_survey_close(struct malloc_survey *survey);

/* Spares the search for mapped chunks the GC's memory. */
void malloc_survey_skip(struct malloc_survey *survey, struct address_range gc_heap);

/* In a child. Without `objects`, `why_no_owners` is a constant. */
void malloc_survey_run(struct malloc_survey *survey, const struct object_source *objects,
                       const char *why_no_owners);

bool malloc_survey_is_torn(const struct malloc_survey *survey);

/* After the pause. Unless a child has come to a result, it forks one of its own, with no pause and
 * so with no owners. */
void malloc_survey_complete(struct session *session, struct walk *walk);

/* After the names of the classes. */
bool malloc_survey_send(const struct malloc_survey *survey, struct session *session);

#endif
