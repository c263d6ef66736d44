#include "agent/coreclr/host/profiler.h"

static size_t seat_of(const struct follower *follower)
{
    size_t at = 0;
    while (at + 1 < FOLLOWER_COUNT && all_followers[at] != follower)
        at++;
    return at;
}

static void *state_at(struct profiler *profiler, size_t at)
{
    return atomic_load(&profiler->followers.seats[at].state);
}

void *follower_enter(struct profiler *profiler, const struct follower *follower)
{
    size_t at = seat_of(follower);
    if (!state_at(profiler, at))
        return NULL;
    atomic_fetch_add(&profiler->followers.seats[at].users, 1);
    void *state = state_at(profiler, at);
    if (!state)
        follower_leave(profiler, follower);
    return state;
}

void follower_leave(struct profiler *profiler, const struct follower *follower)
{
    atomic_fetch_sub(&profiler->followers.seats[seat_of(follower)].users, 1);
}

void followers_install(com_method methods[CALLBACK_SLOT_COUNT])
{
    for (size_t at = 0; at < FOLLOWER_COUNT; at++)
        if (all_followers[at]->install)
            all_followers[at]->install(methods);
}

void followers_prepare(struct profiler *profiler)
{
    for (size_t at = 0; at < FOLLOWER_COUNT; at++)
        if (all_followers[at]->prepare)
            all_followers[at]->prepare(profiler);
}

static void close_follower(const struct follower *follower, void *state)
{
    if (follower->close)
        follower->close(state);
    agent_unmap(state, follower->state_size);
}

static bool start_follower(struct session *session, size_t at)
{
    struct profiler *profiler = session->context;
    const struct follower *follower = all_followers[at];
    void *state = agent_map(follower->state_size);
    if (!state)
        return session_fail_for_memory(session);
    if (follower->open && !follower->open(state, profiler, session)) {
        close_follower(follower, state);
        return false;
    }
    atomic_store(&profiler->followers.seats[at].state, state);
    return !follower->start || follower->start(state);
}

bool followers_start(struct session *session, uint32_t flags)
{
    struct profiler *profiler = session->context;
    struct session *nobody = NULL;
    if (profiler->role != ROLE_GUEST ||
        !atomic_compare_exchange_strong(&profiler->followers.session, &nobody, session))
        return session_fail(session, FAILURE_BUSY,
                            "another recorder already follows this process's collections or "
                            "allocations; end that one first");
    for (size_t at = 0; at < FOLLOWER_COUNT; at++) {
        if ((flags & all_followers[at]->flags) && !start_follower(session, at)) {
            followers_stop(session);
            return false;
        }
    }
    return true;
}

void followers_tick(struct session *session)
{
    for (size_t at = 0; at < FOLLOWER_COUNT; at++) {
        void *state = state_at(session->context, at);
        if (state && all_followers[at]->tick)
            all_followers[at]->tick(state);
    }
}

void followers_stop(struct session *session)
{
    struct profiler *profiler = session->context;
    profiler->followers.went_deaf =
        !atomic_load(&profiler->is_shutting_down) && !events_are_heard(profiler);
    if (profiler->followers.went_deaf)
        session_notice(session, "the runtime stopped telling the agent of events, so collections "
                                "and allocations are missing; restart the process");
    for (size_t at = 0; at < FOLLOWER_COUNT; at++) {
        void *state = state_at(profiler, at);
        if (!state)
            continue;
        if (all_followers[at]->stop)
            all_followers[at]->stop(state);
        atomic_store(&profiler->followers.seats[at].state, NULL);
        while (atomic_load(&profiler->followers.seats[at].users))
            agent_sleep(MILLISECOND_NS);
        close_follower(all_followers[at], state);
    }
    atomic_store(&profiler->followers.session, NULL);
}
