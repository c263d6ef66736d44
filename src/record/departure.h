/* The end of a visit to a process: seeing the agent out, and whether the process lived through it.
 */
#ifndef HEAPDB_RECORD_DEPARTURE_H
#define HEAPDB_RECORD_DEPARTURE_H

#include "record/fate.h"
#include "record/session.h"
#include "record/sockets.h"
#include "wire/rendezvous.h"

/* Zero-initialise, and start `fate` before the first attach. */
struct departure {
    struct fate fate;
    /* The sockets of the agents that we last attached. Each goes when the runtime drops its agent.
     */
    struct socket_name main_agent, guest_agent;
    bool is_shutting_down; /* an agent said that the process is ending in good order */
    bool was_cut_off;      /* an agent's connection ended unasked */
};

/* `socket` is our connection to an agent that was just attached. */
void departure_note_agent(struct departure *departure, enum agent_role role, int socket);
/* Call it before the session is closed. Takes NULL. */
void departure_note_session(struct departure *departure, const struct session *session);

/* With all sessions closed, waits until our attached agents are gone, which takes the runtime
 * 0.3 s. False, with the line for the user, if the process has died. Warns where it cannot tell. */
bool departure_await(struct departure *departure, const struct process *process,
                     struct error *death);

/* The line for a process whose fate is FATE_KILLED. `when` is like "as the agent left it". False.
 */
bool departure_explain_signal(const struct fate *fate, const char *when, struct error *death);

#endif
