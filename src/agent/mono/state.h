/* What the Mono agent keeps for each session, in `session->local`. */
#ifndef HEAPDB_AGENT_MONO_STATE_H
#define HEAPDB_AGENT_MONO_STATE_H

#include <mono/metadata/mono-gc.h>

#include "agent/mono/quick_counts.h"
#include "agent/session.h"

struct session_state {
    struct follower *follower; /* see agent/mono/collections.c; NULL unless it follows them */
    struct quick_counts quick_counts;
    struct shape shapes[WIRE_MAX_CLASSES];
};

/* NULL when there was no memory for it. */
static inline struct session_state *state_of(const struct session *session)
{
    return session->local;
}

static inline struct heap_classes classes_of(const struct session *session)
{
    struct session_state *state = state_of(session);
    return (struct heap_classes){session->classes, state->shapes, &state->quick_counts};
}

static inline bool fail_for_memory(struct session *session)
{
    return session_fail(session, FAILURE_OTHER,
                        "the target has no memory to spare for the agent; raise its limit");
}

/* Fails a session that can do nothing. */
static inline bool check_session(struct session *session)
{
    if (mono_gc_max_generation() == 0)
        return session_fail(session, FAILURE_UNSUPPORTED,
                            "the target uses the Boehm collector; start it with mono-sgen");
    return state_of(session) || fail_for_memory(session);
}

#endif
