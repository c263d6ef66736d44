#include "record/departure.h"

#include <signal.h>

#include "base/clock.h"
#include "base/console.h"
#include "record/signals.h"

#define LOOK_PAUSE (10 * MILLISECOND)
/* The runtime unloads the agent's library after it has dropped the agent. */
#define UNLOAD_TIME (30 * MILLISECOND)
#define LEAVING_PATIENCE (5 * SECOND)
#define CORE_DUMP_PATIENCE (60 * SECOND)

void departure_note_agent(struct departure *departure, enum agent_role role, int socket)
{
    socket_name_of_peer(socket,
                        role == ROLE_GUEST ? &departure->guest_agent : &departure->main_agent);
}

void departure_note_session(struct departure *departure, const struct session *session)
{
    if (!session)
        return;
    departure->is_shutting_down |= session->intake.is_exiting || session->intake.has_farewell;
    departure->was_cut_off |= session->is_closed;
}

static bool is_open(const struct process *process, const struct socket_name *agent)
{
    struct socket_name found;
    return agent->text[0] && socket_find(process, agent->text, &found);
}

/* Returns false if it gave up on an agent that is still there. */
static bool watch_until_left(struct departure *departure, const struct process *process)
{
    struct fate *fate = &departure->fate;
    int64_t start = clock_now(), clear_at = start;
    while (!fate_is_sealed(fate)) {
        bool has_agent =
            is_open(process, &departure->main_agent) || is_open(process, &departure->guest_agent);
        int64_t now = clock_now();
        if (has_agent || departure->is_shutting_down || fate->state == FATE_ENDING)
            clear_at = now + UNLOAD_TIME;
        bool waits_for_core = fate->state == FATE_ENDING && !signals_want_stop();
        if (now >= clear_at ||
            now - start >= (waits_for_core ? CORE_DUMP_PATIENCE : LEAVING_PATIENCE)) {
            /* The sockets may have gone with the process, since we looked at it. */
            return fate_is_sealed(fate) || !has_agent;
        }
        signals_wait(&fate->pidfd, 1, now + LOOK_PAUSE);
    }
    return true;
}

static const char *advice_for(const struct fate *fate)
{
    if (fate_is_crash(fate))
        return "; if it does not crash without heapdb, please report this as a bug";
    return fate->signal == SIGKILL ? "; if nobody sent that, it ran out of memory: see `dmesg`"
                                   : "";
}

bool departure_explain_signal(const struct fate *fate, const char *when, struct error *death)
{
    return error_set(death, "process %d died of %s %s%s", fate->pid, fate_signal_name(fate).text,
                     when, advice_for(fate));
}

bool departure_await(struct departure *departure, const struct process *process,
                     struct error *death)
{
    static const char untold[] = "the kernel did not say how; its parent or its log has the status";
    struct fate *fate = &departure->fate;
    const char *when =
        departure->was_cut_off ? "while the agent was in it" : "as the agent was leaving it";
    if (!watch_until_left(departure, process) && fate->state == FATE_ALIVE)
        console_warn("the agent is still in process %d, and will leave it unwatched", fate->pid);
    if (fate->state == FATE_KILLED)
        return departure_explain_signal(fate, when, death);
    if (fate->state == FATE_ALIVE || fate->state == FATE_EXITED || departure->is_shutting_down)
        return true;
    if (departure->was_cut_off)
        return error_set(death,
                         "process %d ended without shutting down %s, probably of a signal, but %s",
                         fate->pid, when, untold);
    console_warn("process %d ended %s, and may have crashed: %s", fate->pid, when, untold);
    return true;
}
