/* What a snapshot would cost, found without pausing the target. */
#ifndef HEAPDB_CORECLR_ESTIMATE_H
#define HEAPDB_CORECLR_ESTIMATE_H

#include "agent/session.h"

/* For `struct runtime`. */
bool estimate_snapshot(struct session *session, const struct take_request *request,
                       struct estimate *estimate);

/* Fails when the walk cannot fit into the request's pause limit. */
bool estimate_check_pause(struct session *session, const struct take_request *request);

/* Whether the runtime's walk of generation 0 would take a few milliseconds at most. */
bool estimate_heap_is_small(struct session *session);

#endif
