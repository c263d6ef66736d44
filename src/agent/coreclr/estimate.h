/* What a snapshot would cost, found without pausing the target. */
#ifndef HEAPDB_CORECLR_ESTIMATE_H
#define HEAPDB_CORECLR_ESTIMATE_H

#include "agent/session.h"

/* For `struct runtime`. */
bool estimate_snapshot(struct session *session, const struct take_request *request,
                       struct estimate *estimate);

/* Fails when the walk cannot fit into the request's pause limit. */
bool estimate_check_pause(struct session *session, const struct take_request *request);

#endif
