#include "agent/farewell.h"

#include <unistd.h>

#define FAREWELL_PATIENCE_NS (100 * MILLISECOND_NS)

static struct {
    pthread_mutex_t lock; /* guards the list; never held across a wait or a send */
    struct session *_Atomic first;
    _Atomic pid_t pid; /* a forked child has none of our threads */
    atomic_bool is_exiting;
} enlisted = {.lock = PTHREAD_MUTEX_INITIALIZER};

void farewell_enlist(struct session *session)
{
    pthread_mutex_lock(&enlisted.lock);
    enlisted.pid = getpid();
    session->owes_farewell = true;
    session->next_enlisted = enlisted.first;
    enlisted.first = session;
    pthread_mutex_unlock(&enlisted.lock);
}

void farewell_withdraw(struct session *session)
{
    pthread_mutex_lock(&enlisted.lock);
    for (struct session *_Atomic *link = &enlisted.first; *link; link = &(*link)->next_enlisted) {
        if (*link == session) {
            *link = session->next_enlisted;
            break;
        }
    }
    session->owes_farewell = false;
    pthread_mutex_unlock(&enlisted.lock);
}

void farewell_send_if_due(struct session *session)
{
    if (!enlisted.is_exiting || !session->owes_farewell)
        return;
    struct message farewell = session_message(session, WIRE_FAREWELL);
    session_send(session, &farewell);
    farewell_withdraw(session);
}

/* Also runs when the library is unloaded, but no session is left then. */
__attribute__((destructor)) static void announce_exit(void)
{
    if (!enlisted.first || enlisted.pid != getpid())
        return;
    enlisted.is_exiting = true;
    pthread_mutex_lock(&enlisted.lock);
    for (struct session *session = enlisted.first; session; session = session->next_enlisted)
        session_wake(session);
    pthread_mutex_unlock(&enlisted.lock);
    for (uint64_t start = agent_now();
         enlisted.first && agent_now() - start < FAREWELL_PATIENCE_NS;)
        agent_sleep(MILLISECOND_NS / 10);
}
