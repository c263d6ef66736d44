/* A session's life, and what it sends. The commands are in agent/commands.c. */
#include "agent/session.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/channel.h"

struct session *session_create(int socket, const struct runtime *runtime, void *context,
                               const struct session_host *host)
{
    struct session *session = agent_map(sizeof *session);
    if (!session) {
        close(socket);
        return NULL;
    }
    *session =
        (struct session){.runtime = runtime,
                         .context = context,
                         .classes = class_table_create(),
                         .host = host,
                         .socket = socket,
                         .doorbell = agent_mark_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
                         .scratch = agent_map(SESSION_SCRATCH_SIZE + NAMING_BATCH_SIZE)};
    if (naming_open(&session->naming, session->classes, &runtime->describer, session) &&
        session->classes && session->doorbell >= 0 && session->scratch)
        return session;
    session_destroy(session);
    return NULL;
}

void session_destroy(struct session *session)
{
    close(session->socket);
    if (session->doorbell >= 0)
        close(session->doorbell);
    queue_close(&session->queue);
    naming_close(&session->naming);
    class_table_destroy(session->classes);
    agent_unmap(session->scratch, SESSION_SCRATCH_SIZE + NAMING_BATCH_SIZE);
    agent_unmap(session, sizeof *session);
}

bool session_fail(struct session *session, enum wire_failure failure, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(session->failure_text, sizeof session->failure_text, format, arguments);
    va_end(arguments);
    session->failure = failure;
    return false;
}

bool session_fail_for_memory(struct session *session)
{
    return session_fail(session, FAILURE_OTHER,
                        "the target has no memory to spare for the agent; raise its limit");
}

bool session_send_frames(struct session *session, const uint8_t *frames, size_t size)
{
    session->is_broken =
        session->is_broken || !channel_send(session->socket, frames, size, SESSION_PATIENCE_MS);
    return !session->is_broken;
}

bool session_drain_walk(struct session *session, struct walk *walk, bool keep)
{
    if (walk->stream.blocks && !session->is_broken)
        session->is_broken = !stream_drain(&walk->stream, keep, SESSION_PATIENCE_MS);
    return !session->is_broken;
}

struct message session_message(struct session *session, uint32_t type)
{
    return message_begin(session->scratch, SESSION_SCRATCH_SIZE, type);
}

bool session_send(struct session *session, struct message *message)
{
    size_t size = message_finish(message);
    return size && session_send_frames(session, message->start, size);
}

void session_notice(struct session *session, const char *text)
{
    struct message notice = session_message(session, WIRE_NOTICE);
    message_text(&notice, text);
    session_send(session, &notice);
}

void session_send_checkpoint(struct session *session, uint64_t time_ns, const char *name)
{
    struct message checkpoint = session_message(session, WIRE_CHECKPOINT);
    message_u(&checkpoint, time_ns);
    message_text(&checkpoint, name);
    session_send(session, &checkpoint);
}

bool session_send_names(struct session *session)
{
    uint8_t *frames = session->scratch + SESSION_SCRATCH_SIZE;
    for (size_t size = 1; size && !session->is_broken;) {
        size = naming_take(&session->naming, frames);
        session_send_frames(session, frames, size);
    }
    return !session->is_broken;
}

static void report_lost_collections(struct session *session)
{
    unsigned long long lost = atomic_exchange(&session->lost_collections, 0);
    if (!lost)
        return;
    char text[160];
    snprintf(text, sizeof text,
             "%llu collections are missing from the timeline: the recorder did not keep up", lost);
    session_notice(session, text);
}

bool session_flush(struct session *session)
{
    if (!session->queue.memory)
        return !session->is_broken;
    /* Only what is there now, so that busy posters cannot keep commands waiting. */
    uint64_t end = atomic_load(&session->queue.reserved);
    while (atomic_load(&session->queue.consumed) < end) {
        size_t size = queue_take(&session->queue, session->scratch, COLLECTION_BUFFER_SIZE);
        if (!size || !session_send_names(session) ||
            !session_send_frames(session, session->scratch, size))
            break;
    }
    report_lost_collections(session);
    return !session->is_broken;
}

bool session_pause(struct session *session, int milliseconds)
{
    return !channel_wait(session->socket, POLLRDHUP, milliseconds);
}

void session_name_classes(struct session *session)
{
    naming_update(&session->naming, 0);
}

void session_forget_classes(struct session *session, uintptr_t owner)
{
    naming_update(&session->naming, owner);
}

void session_wake(struct session *session)
{
    eventfd_write(session->doorbell, 1);
}

void session_post_collection(struct session *session, uint8_t *buffer,
                             const struct wire_summary *summary, const struct tally *live,
                             const struct tally *freed)
{
    struct wire_summary flagged = *summary;
    flagged.flags |= freed ? SUMMARY_FREED_KNOWN : 0;
    struct message message = message_begin(buffer, COLLECTION_BUFFER_SIZE, WIRE_COLLECTION);
    message_summary(&message, &flagged);
    uint32_t limit = class_table_limit(session->classes);
    for (uint32_t number = 1; number < limit; number++) {
        if (!live[number].count && !(freed && freed[number].count))
            continue;
        message_u(&message, number);
        message_u(&message, live[number].count);
        message_u(&message, live[number].bytes);
        message_maybe(&message, freed ? (int64_t)freed[number].count : WIRE_UNMEASURED);
        message_maybe(&message, freed ? (int64_t)freed[number].bytes : WIRE_UNMEASURED);
    }
    if (!queue_post(&session->queue, &message))
        atomic_fetch_add(&session->lost_collections, 1);
}
