/* A conversation with one agent: commands go out one at a time, and whatever comes back, asked for
 * or not, goes into the recording. */
#ifndef HEAPDB_RECORD_SESSION_H
#define HEAPDB_RECORD_SESSION_H

#include "record/intake.h"

struct session {
    const struct process *process;
    struct link *link;
    struct intake intake;
    struct session *companion; /* another one, which is served while this one waits; or NULL */
    bool is_closed;            /* by the agent */
    unsigned unanswered;
    int64_t profile_due_ns;
};

enum answer {
    ANSWER_DONE,
    ANSWER_FAILED, /* see the intake's `failure` */
    ANSWER_CLOSED,
    ANSWER_NONE, /* we stopped waiting */
};

/* When to stop waiting for an answer. */
struct patience {
    int64_t deadline_ns;
    bool heeds_signals;
    bool heeds_program; /* the companion's program is waiting for us */
};

/* Owns the socket, also on failure. Waits for the agent's hello. */
bool session_open(int socket, const struct process *process, struct output *output,
                  int64_t hello_deadline_ns, struct session **session, struct error *error);
/* Takes NULL, and `ok` as `output_close` does. Hanging up makes an attached agent leave. */
bool session_close(struct session *session, bool ok, struct error *error);

bool session_ask(struct session *session, enum wire_command command, const uint64_t *numbers,
                 size_t count, struct patience patience, enum answer *answer, struct error *error);
/* WIRE_FOLLOW. Fails if the agent refuses. */
bool session_follow(struct session *session, uint32_t flags, int64_t max_pause_ns,
                    struct error *error);
/* The same, but after a refusal the session goes on without, and `why_not` has the reason. */
bool session_try_follow(struct session *session, uint32_t flags, int64_t max_pause_ns,
                        struct error *why_not, struct error *error);
/* A command with no payload, whose refusal changes nothing for us. */
bool session_tell(struct session *session, enum wire_command command, struct error *error);

/* Returns when all that the agent has posted so far is stored. */
bool session_catch_up(struct session *session, struct error *error);

/* Stores what has arrived. With nothing there, first waits for news, a signal, `other_fd` (or -1)
 * or the deadline. */
bool session_serve(struct session *session, int other_fd, int64_t deadline_ns, struct error *error);

#endif
