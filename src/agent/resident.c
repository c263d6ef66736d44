#include "agent/resident.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/checkpoints.h"
#include "agent/heapdb.h"
#include "wire/rendezvous.h"

#define EXIT_WAIT_NS (4 * SECOND_NS)
#define LAUNCH_WAIT_NS (30 * SECOND_NS)
#define SNAPSHOT_WAIT_NS (120 * SECOND_NS)

enum request_state { REQUEST_NONE, REQUEST_MADE, REQUEST_SENT, REQUEST_ANSWERED };

/* A place for one session. */
struct seat {
    struct session *session; /* NULL when free */
    uint64_t arrival;        /* counts up, and is 0 when free */
    bool knows_of_exit;
};

static struct {
    const struct runtime *runtime;
    void *context;
    pid_t pid; /* a forked child has none of our threads */
    int listener;

    pthread_mutex_t lock; /* guards the rest; never held across a wait or a send */
    struct seat seats[RESIDENT_MAX_SESSIONS];
    uint64_t arrivals;
    bool is_waiting, is_exiting;
    enum wire_last_snapshot last_snapshot;
    /* The program's request for a snapshot; there is one at a time. */
    enum request_state request;
    uint64_t request_arrival;
    uint32_t request_flags;
    char request_label[256];
} resident = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void)
{
    pthread_mutex_lock(&resident.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&resident.lock);
}

/* Needs the lock, and lets go of it meanwhile. These waits are rare, so polling will do. */
static void wait_while(bool (*condition)(void), uint64_t timeout_ns)
{
    for (uint64_t start = agent_now(); condition() && agent_now() - start < timeout_ns;) {
        unlock();
        agent_sleep(2 * MILLISECOND_NS);
        lock();
    }
}

/* Needs the lock. NULL finds a free seat. */
static struct seat *seat_of(const struct session *session)
{
    for (size_t i = 0; i < RESIDENT_MAX_SESSIONS; i++)
        if (resident.seats[i].session == session)
            return &resident.seats[i];
    return NULL;
}

void resident_visit_sessions(void (*visit)(struct session *session, void *argument), void *argument)
{
    lock();
    for (size_t i = 0; i < RESIDENT_MAX_SESSIONS; i++)
        if (resident.seats[i].session)
            visit(resident.seats[i].session, argument);
    unlock();
}

static void wake_session(struct session *session, void *unused)
{
    (void)unused;
    session_wake(session);
}

static uint32_t hello_flags(struct session *session)
{
    (void)session;
    lock();
    bool is_waiting = resident.is_waiting;
    unlock();
    return is_waiting ? HELLO_WAITING : 0;
}

static void send_news(struct session *session)
{
    struct checkpoint checkpoint;
    while (checkpoints_next(&session->checkpoints_sent, &checkpoint))
        session_send_checkpoint(session, checkpoint.time_ns, checkpoint.name);

    struct message news = {0};
    lock();
    struct seat *seat = seat_of(session);
    if (resident.request == REQUEST_MADE && resident.request_arrival == seat->arrival) {
        resident.request = REQUEST_SENT;
        news = session_message(session, WIRE_SNAPSHOT_WANTED);
        message_u(&news, resident.request_flags);
        message_text(&news, resident.request_label);
    } else if (resident.is_exiting && !seat->knows_of_exit) {
        seat->knows_of_exit = true;
        news = session_message(session, WIRE_EXITING);
        message_u(&news, resident.last_snapshot);
    }
    unlock();
    if (news.start)
        session_send(session, &news);
}

static void release(struct session *session)
{
    lock();
    resident.is_waiting = false;
    if (resident.request == REQUEST_SENT && resident.request_arrival == seat_of(session)->arrival)
        resident.request = REQUEST_ANSWERED;
    unlock();
}

static void leave_seat(struct session *session)
{
    lock();
    *seat_of(session) = (struct seat){0};
    resident.is_waiting = false;
    unlock();
    session_destroy(session);
}

static void *run_session(void *session)
{
    session_run(session);
    leave_seat(session);
    return NULL;
}

/* Takes the socket. */
static bool start_session(int socket)
{
    static const struct session_host host = {
        .hello_flags = hello_flags, .send_news = send_news, .release = release};
    struct session *session = session_create(socket, resident.runtime, resident.context, &host);
    if (!session)
        return false;
    lock();
    struct seat *seat = resident.is_exiting ? NULL : seat_of(NULL);
    if (seat)
        *seat = (struct seat){.session = session, .arrival = ++resident.arrivals};
    unlock();

    pthread_t thread;
    if (seat && agent_thread_start(&thread, run_session, session)) {
        agent_thread_detach(thread);
        return true;
    }
    (seat ? leave_seat : session_destroy)(session);
    return false;
}

static bool has_no_free_seat(void)
{
    return !seat_of(NULL);
}

static void *accept_recorders(void *unused)
{
    for (int socket = 0; (socket = channel_accept(resident.listener, -1)) >= 0;) {
        lock();
        wait_while(has_no_free_seat, LAUNCH_WAIT_NS);
        unlock();
        start_session(socket);
    }
    return unused;
}

static int listen_on_random_name(void)
{
    uint8_t random[RENDEZVOUS_RANDOM_DIGITS];
    if (syscall(SYS_getrandom, random, sizeof random, 0) != sizeof random)
        return -1;
    char name[sizeof RENDEZVOUS_RESIDENT + RENDEZVOUS_RANDOM_DIGITS] = RENDEZVOUS_RESIDENT;
    for (size_t i = 0; i < sizeof random; i++)
        name[sizeof RENDEZVOUS_RESIDENT - 1 + i] = "0123456789abcdef"[random[i] % 16];
    return channel_listen(name);
}

static bool is_waiting(void)
{
    return resident.is_waiting;
}

static void hold_program(uint64_t timeout_ns)
{
    lock();
    wait_while(is_waiting, timeout_ns);
    resident.is_waiting = false;
    unlock();
    checkpoints_add("RuntimeResumed");
}

bool resident_start(const struct runtime *runtime, void *context,
                    const struct agent_options *options)
{
    if (resident.runtime)
        return false;
    uint64_t cursor = 0;
    struct checkpoint first;
    if (!checkpoints_next(&cursor, &first))
        checkpoints_add("RuntimeInit");
    resident.listener = listen_on_random_name();
    if (resident.listener < 0)
        return false;
    resident.runtime = runtime;
    resident.context = context;
    resident.pid = getpid();

    int launcher = options->connect[0] ? channel_connect(options->connect) : -1;
    bool waits = resident.is_waiting = options->wait || launcher >= 0;
    if (waits)
        checkpoints_add("RuntimeSuspend");
    pthread_t thread;
    bool is_served = agent_thread_start(&thread, accept_recorders, NULL);
    if (is_served)
        agent_thread_detach(thread);
    uint64_t timeout_ns = options->wait_seconds ? options->wait_seconds * SECOND_NS : UINT64_MAX;
    if (launcher >= 0) {
        is_served = start_session(launcher);
        timeout_ns = LAUNCH_WAIT_NS;
    }
    if (waits)
        hold_program(is_served ? timeout_ns : 0);
    return true;
}

/* Needs the lock. The oldest session is the likeliest to be a timeline. Returns 0 for none. */
static uint64_t first_arrival(void)
{
    uint64_t first = 0;
    for (size_t i = 0; i < RESIDENT_MAX_SESSIONS; i++) {
        uint64_t arrival = resident.seats[i].arrival;
        if (arrival && (!first || arrival < first))
            first = arrival;
    }
    return first;
}

static bool has_sessions(void)
{
    return first_arrival() != 0;
}

void resident_exit(enum wire_last_snapshot last_snapshot)
{
    if (resident.pid != getpid())
        return;
    lock();
    resident.is_exiting = true;
    resident.last_snapshot = last_snapshot;
    unlock();
    resident_visit_sessions(wake_session, NULL);
    lock();
    wait_while(has_sessions, EXIT_WAIT_NS);
    unlock();
}

AGENT_EXPORT void heapdb_checkpoint(const char *name)
{
    if (!name || resident.pid != getpid())
        return;
    checkpoints_add(name);
    resident_visit_sessions(wake_session, NULL);
}

static bool has_request(void)
{
    return resident.request != REQUEST_NONE;
}

static bool awaits_answer(void)
{
    return resident.request != REQUEST_ANSWERED && first_arrival() == resident.request_arrival;
}

AGENT_EXPORT int heapdb_snapshot(const char *label, unsigned flags)
{
    if (resident.pid != getpid())
        return 0;
    lock();
    wait_while(has_request, SNAPSHOT_WAIT_NS);
    if (has_request() || !has_sessions()) {
        unlock();
        return 0;
    }
    resident.request = REQUEST_MADE;
    resident.request_arrival = first_arrival();
    resident.request_flags =
        (flags & HEAPDB_SNAPSHOT_FULL ? TAKE_FULL : 0) | (flags & HEAPDB_SNAPSHOT_GC ? TAKE_GC : 0);
    struct text text = text_begin(resident.request_label, sizeof resident.request_label);
    text_add(&text, label ? label : "");
    unlock();

    resident_visit_sessions(wake_session, NULL);
    lock();
    wait_while(awaits_answer, SNAPSHOT_WAIT_NS);
    bool answered = resident.request == REQUEST_ANSWERED;
    resident.request = REQUEST_NONE;
    unlock();
    return answered;
}
