/* Live and freed counts for each collection: a census before it, less a census after it.
 *
 * A nursery collection needs only the nursery counted, and the objects that it promotes. Its live
 * counts also need those of the old space, which are kept up to date on the builds in
 * agent/mono/sgen.h. Elsewhere they take a walk, which is made only as often as it is cheap. */
#ifndef HEAPDB_AGENT_MONO_COLLECTIONS_H
#define HEAPDB_AGENT_MONO_COLLECTIONS_H

#include "agent/mono/pause.h"
#include "agent/session.h"

bool collections_follow(struct session *session);
void collections_unfollow(struct session *session);

/* The stages in agent/mono/pause.h. */
void collections_at_stop(const struct pause *pause);
void collections_at_start(const struct pause *pause, bool is_major);
void collections_at_restart(const struct pause *pause);

#endif
