/* An agent that is loaded at start-up and stays: it listens for recorders, gives each a session
 * on a thread of its own, and serves the program's calls in agent/heapdb.h. One to a process. */
#ifndef HEAPDB_AGENT_RESIDENT_H
#define HEAPDB_AGENT_RESIDENT_H

#include "agent/options.h"
#include "agent/session.h"

enum { RESIDENT_MAX_SESSIONS = 4 };

/* Sets the checkpoint RuntimeInit, unless the agent did so earlier, and starts listening; then, if
 * the options say so, holds the calling thread for a recorder. Sessions, and WIRE_FOLLOW, can come
 * before it returns. */
bool resident_start(const struct runtime *runtime, void *context,
                    const struct agent_options *options);

/* Tells the recorders that the program is ending, and waits a few seconds for them to finish.
 * Afterwards no new session starts, but one with a stalled recorder may still be there. */
void resident_exit(enum wire_last_snapshot last_snapshot);

/* Calls `visit` for each session, none of which ends meanwhile. Not while the world is stopped. */
void resident_visit_sessions(void (*visit)(struct session *session, void *argument),
                             void *argument);

#endif
