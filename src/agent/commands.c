/* A session's command loop. */
#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "agent/channel.h"
#include "agent/farewell.h"
#include "agent/followed.h"
#include "agent/malloc/survey.h"
#include "agent/memory/measure.h"
#include "agent/session.h"

enum { TICK_MS = 10, CALM_TICK_MS = 100, CALM_NEWS_BYTES = 4 << 10, BRIEF_IDLE_MS = 10000 };
enum { MAX_COMMAND_SIZE = 64, MAX_COMMAND_NUMBERS = 6 };

struct command {
    uint32_t type;
    uint64_t numbers[MAX_COMMAND_NUMBERS];
};

static bool receive_command(struct session *session, struct command *command)
{
    struct wire_header header;
    uint8_t payload[MAX_COMMAND_SIZE];
    if (!channel_receive(session->socket, &header, sizeof header, SESSION_PATIENCE_MS) ||
        header.size > sizeof payload ||
        !channel_receive(session->socket, payload, header.size, SESSION_PATIENCE_MS))
        return false;
    *command = (struct command){.type = header.type};
    const uint8_t *at = payload, *end = payload + header.size;
    for (size_t i = 0; i < MAX_COMMAND_NUMBERS && at < end; i++)
        if (!varint_get(&at, end, &command->numbers[i]))
            return false;
    return true;
}

static bool send_estimate(struct session *session, const struct take_request *request)
{
    struct estimate estimate = {.heap_bytes = WIRE_UNMEASURED,
                                .object_count = WIRE_UNMEASURED,
                                .pause_ns = WIRE_UNMEASURED,
                                .memory_bytes = WIRE_UNMEASURED,
                                .file_bytes = WIRE_UNMEASURED};
    if (!session->runtime->estimate(session, request, &estimate))
        return false;
    struct message message = session_message(session, WIRE_ESTIMATE);
    message_maybe(&message, estimate.heap_bytes);
    message_maybe(&message, estimate.object_count);
    message_maybe(&message, estimate.pause_ns);
    message_maybe(&message, estimate.memory_bytes);
    message_maybe(&message, estimate.file_bytes);
    message_u(&message, estimate.method);
    return session_send(session, &message);
}

static void send_heap_limit(struct session *session)
{
    uint64_t limit_bytes = 0, used_bytes = 0;
    if (!session->runtime->measure_heap ||
        !session->runtime->measure_heap(&limit_bytes, &used_bytes))
        return;
    struct message message = session_message(session, WIRE_HEAP_LIMIT);
    message_u(&message, limit_bytes);
    message_u(&message, used_bytes);
    session_send(session, &message);
}

static bool check_walk(struct session *session, const struct walk *walk)
{
    if (walk->state == WALK_TOO_LONG)
        return session_fail(session, FAILURE_PAUSE_LIMIT,
                            "the walk reached the pause limit and was abandoned; use --fork, or "
                            "raise --max-pause");
    if (walk->state == WALK_STALLED)
        return session_fail(session, FAILURE_STALLED,
                            "the recorder stalled, so the walk was abandoned; try again, perhaps "
                            "with the output on a faster disk");
    if (walk->tallies[0].count)
        return session_fail(session, FAILURE_OTHER,
                            "one recording can hold %d classes, and this one has met more; start "
                            "a new one",
                            WIRE_MAX_CLASSES - 1);
    return true;
}

static bool send_snapshot(struct session *session, struct walk *walk)
{
    if (walk->malloc_survey &&
        !(session_send_names(session) && malloc_survey_send(walk->malloc_survey, session)))
        return false;
    struct message message = session_message(session, WIRE_SNAPSHOT);
    walk_describe(walk, &message);
    return session_send_names(session) && session_send(session, &message);
}

static bool try_snapshot(struct session *session, struct walk *walk)
{
    if (walk->request.flags & TAKE_NATIVE && !(walk->malloc_survey = malloc_survey_open()))
        return session_fail_for_memory(session);
    followed_hold(walk);
    session->wants_values = walk->request.flags & TAKE_VALUES;
    bool taken = session->runtime->take(session, walk);
    followed_release(walk);
    if (!taken && walk->lacked_room_to_fork && session->failure == FAILURE_BUSY)
        session_fail(session, FAILURE_BUSY,
                     "only a forked child could walk the heap safely now, and the memory limit "
                     "leaves no room to fork; raise the limit, or use --gc while the program runs");
    if (walk->request.flags & TAKE_FULL)
        naming_want_layouts(&session->naming);
    if (session->wants_values)
        naming_want_values(&session->naming);
    taken = check_walk(session, walk) && taken;
    session_drain_walk(session, walk, taken);
    if (taken && walk->malloc_survey)
        malloc_survey_complete(session, walk);
    /* Naming pages in metadata, which would otherwise look like growth at the second snapshot. */
    return taken && session_send_names(session) && measure_memory(session, walk) &&
           send_snapshot(session, walk);
}

static bool start_over(struct session *session, const struct walk *walk,
                       struct take_request *request)
{
    if (session->is_broken || !session->runtime->plan_retry ||
        !session->runtime->plan_retry(session, walk, request))
        return false;
    struct message message = session_message(session, WIRE_START_OVER);
    return session_send(session, &message);
}

static bool take_snapshot(struct session *session, struct take_request *request)
{
    for (;;) {
        struct walk walk;
        bool is_open = walk_open(&walk, session->classes, session->socket, request);
        bool taken = is_open ? try_snapshot(session, &walk) : session_fail_for_memory(session);
        bool tries_again = is_open && !taken && start_over(session, &walk, request);
        malloc_survey_close(walk.malloc_survey);
        walk_close(&walk);
        if (!tries_again)
            return taken;
    }
}

static bool serve_take(struct session *session, const struct command *command)
{
    struct take_request request = {.flags = (uint32_t)command->numbers[0],
                                   .max_pause_ns = command->numbers[1],
                                   .gc_timeout_ns = command->numbers[2],
                                   .most_memory_to_fork = command->numbers[3],
                                   .sample_key = command->numbers[4],
                                   .walker_count = command->numbers[5]};
    if (request.flags & TAKE_VALUES)
        request.flags |= TAKE_STRINGS;
    if (request.flags & (TAKE_NEXT_GC | TAKE_STRINGS))
        request.flags |= TAKE_FULL;
    return request.flags & TAKE_ESTIMATE ? send_estimate(session, &request)
                                         : take_snapshot(session, &request);
}

static bool start_following(struct session *session, const struct command *command)
{
    uint32_t flags = (uint32_t)command->numbers[0];
    if (session->follow_flags || !flags)
        return !flags || session_fail(session, FAILURE_OTHER, "a session can follow only once");
    if (!session->queue.memory && !queue_open(&session->queue))
        return session_fail_for_memory(session);
    session->follow_flags = flags;
    session->follow_pause_ns = command->numbers[1] ? command->numbers[1] : INT64_MAX;
    session->sample_key = command->numbers[2];
    if (!session->runtime->follow(session, flags))
        session->follow_flags = 0;
    return session->follow_flags != 0;
}

static void send_news(struct session *session)
{
    farewell_send_if_due(session);
    if (session->follow_flags && session->runtime->tick)
        session->runtime->tick(session);
    session_flush(session);
    if (session->host)
        session->host->send_news(session);
}

static void stop_following(struct session *session)
{
    if (session->follow_flags)
        session->runtime->unfollow(session);
    session->follow_flags = 0;
    send_news(session);
}

static bool serve(struct session *session, const struct command *command)
{
    session_fail(session, FAILURE_OTHER, "the agent failed without a reason; report this bug");
    switch (command->type) {
    case WIRE_TAKE:
        return serve_take(session, command);
    case WIRE_FOLLOW:
        return start_following(session, command);
    case WIRE_RELEASE:
        if (session->host)
            session->host->release(session);
        return true;
    case WIRE_FENCED:
        session->is_fenced = true;
        return true;
    case WIRE_MEASURE_HEAP:
        send_heap_limit(session);
        return true;
    case WIRE_FINISH:
        stop_following(session);
        return true;
    default:
        return session_fail(session, FAILURE_UNSUPPORTED,
                            "the target has an older agent loaded; restart it with this one");
    }
}

static void answer(struct session *session, bool succeeded)
{
    struct message message = session_message(session, succeeded ? WIRE_DONE : WIRE_FAILED);
    if (!succeeded) {
        message_u(&message, session->failure);
        message_text(&message, session->failure_text);
    }
    session_send(session, &message);
}

static void say_hello(struct session *session)
{
    uint32_t flags = session->runtime->open ? session->runtime->open(session) : 0;
    struct message hello = session_message(session, WIRE_HELLO);
    message_u(&hello, WIRE_VERSION);
    message_u(&hello, agent_now());
    message_u(&hello, flags | (session->host ? session->host->hello_flags(session) : 0));
    session->runtime->add_metadata(session, &hello);
    session_send(session, &hello);
    send_heap_limit(session);

    /* A resident agent saw the runtime start; one that came late knows only the process's. */
    uint64_t start = session->host ? 0 : agent_process_start();
    if (start)
        session_send_checkpoint(session, start, "RuntimeInit");
}

/* Samples are sent once a second, so while little code is new, most ticks would only cost the
 * program a wake-up. `news_bytes` were queued during the last one. */
static int tick_ms(const struct session *session, uint64_t news_bytes)
{
    if (!session->follow_flags)
        return -1;
    bool is_calm = session->follow_flags == FOLLOW_ALLOC_SAMPLED && news_bytes < CALM_NEWS_BYTES;
    return is_calm ? CALM_TICK_MS : TICK_MS;
}

/* Returns whether the recorder has sent something, or gone. */
static bool wait_for_work(struct session *session, uint64_t news_bytes)
{
    struct pollfd sources[] = {{.fd = session->socket, .events = POLLIN},
                               {.fd = session->doorbell, .events = POLLIN}};
    int timeout_ms = session->is_brief ? BRIEF_IDLE_MS : tick_ms(session, news_bytes);
    int ready = poll(sources, 2, timeout_ms);
    if ((ready < 0 && errno != EINTR) || (ready == 0 && session->is_brief))
        session->is_broken = true;
    eventfd_t rings = 0;
    if (sources[1].revents)
        eventfd_read(session->doorbell, &rings);
    return sources[0].revents != 0;
}

void session_run(struct session *session)
{
    if (!session->host)
        farewell_enlist(session);
    say_hello(session);
    send_news(session);
    struct command command = {0};
    uint64_t news_bytes = 0;
    while (!session->is_broken && command.type != (session->is_brief ? WIRE_TAKE : WIRE_FINISH)) {
        uint64_t reserved = atomic_load(&session->queue.reserved);
        bool has_command = wait_for_work(session, news_bytes);
        send_news(session);
        news_bytes = atomic_load(&session->queue.reserved) - reserved;
        if (has_command && !receive_command(session, &command))
            session->is_broken = true;
        else if (has_command)
            answer(session, serve(session, &command));
    }
    stop_following(session);
    farewell_withdraw(session);
    if (session->runtime->close)
        session->runtime->close(session);
}
