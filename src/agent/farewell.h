/* Tells the recorders of attached agents that the process is exiting in good order. Before Linux
 * 6.15 they often have no other way to tell an exit from a crash. Resident agents have
 * WIRE_EXITING. */
#ifndef HEAPDB_AGENT_FAREWELL_H
#define HEAPDB_AGENT_FAREWELL_H

#include "agent/session.h"

/* All run on the session's thread. An exit wakes the enlisted sessions, and waits a moment for
 * them. */
void farewell_enlist(struct session *session);
/* Sends WIRE_FAREWELL, once, if the session is enlisted and the process is exiting. */
void farewell_send_if_due(struct session *session);
/* Before the session is destroyed. Takes one that is not enlisted. */
void farewell_withdraw(struct session *session);

#endif
