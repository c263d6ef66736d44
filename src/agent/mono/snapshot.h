/* Taking a snapshot: getting the world stopped, and walking at the right stage of the pause. */
#ifndef HEAPDB_AGENT_MONO_SNAPSHOT_H
#define HEAPDB_AGENT_MONO_SNAPSHOT_H

#include "agent/mono/pause.h"
#include "agent/session.h"

/* See `struct runtime`. */
bool snapshot_take(struct session *session, struct walk *walk);
bool snapshot_estimate(struct session *session, const struct take_request *request,
                       struct estimate *estimate);

/* The stages in agent/mono/pause.h. */
enum stop_kind { STOP_MAY_COLLECT, STOP_ONLY_WALKS };
enum stop_kind snapshot_at_stop(const struct pause *pause);
void snapshot_at_start(const struct pause *pause, bool is_major);
void snapshot_at_end(const struct pause *pause);
void snapshot_after_restart(const struct pause *pause);

/* The program is ending: no more waiting for its next collection. */
void snapshot_stop_waiting(void);

#endif
