#include "record/link.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wire/varint.h"
#include "wire/wire.h"

enum { RECEIVE_SIZE = 256 << 10, SPOOL_MEMORY_SIZE = 16 << 20, MAX_COMMAND_NUMBERS = 6 };

struct link {
    int socket, wake_fd;
    struct spool *spool;
    uint64_t next_frame;
    _Atomic uint64_t awaited_end; /* waking the reader for less would only take CPU from the walk */
    atomic_bool has_ended;
    bool has_thread, has_failed;
    struct error failure;
    pthread_t thread;
    uint8_t received[RECEIVE_SIZE];
};

bool link_malformed(const char *what, struct error *error)
{
    return error_set(error, "the agent sent a malformed %s; please report this as a bug", what);
}

static void *drain(void *argument)
{
    struct link *link = argument;
    for (;;) {
        size_t wanted = spool_size_to_boundary(link->spool, sizeof link->received);
        ssize_t size = recv(link->socket, link->received, wanted, 0);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            break;
        if (!spool_append(link->spool, link->received, (size_t)size, &link->failure)) {
            link->has_failed = true;
            shutdown(link->socket, SHUT_RDWR); /* which makes the agent resume its process */
            break;
        }
        if (spool_end(link->spool) >= link->awaited_end)
            eventfd_write(link->wake_fd, 1);
    }
    link->has_ended = true;
    eventfd_write(link->wake_fd, 1);
    return NULL;
}

static bool start_draining(struct link *link, struct error *error)
{
    link->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (link->wake_fd < 0)
        return error_set(error, "cannot listen to the agent: %s", strerror(errno));
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(&link->thread, NULL, drain, link);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    link->has_thread = cause == 0;
    return cause == 0 || error_set(error, "cannot start a thread: %s", strerror(cause));
}

bool link_open(int socket, const char *folder, struct link **link, struct error *error)
{
    struct link *opened = calloc(1, sizeof *opened);
    if (!opened) {
        close(socket);
        return error_no_memory(error);
    }
    opened->socket = socket;
    opened->wake_fd = -1;
    if (!spool_open(folder, SPOOL_MEMORY_SIZE, &opened->spool, error) ||
        !start_draining(opened, error)) {
        link_close(opened);
        return false;
    }
    *link = opened;
    return true;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    shutdown(link->socket, SHUT_RDWR);
    if (link->has_thread)
        pthread_join(link->thread, NULL);
    close(link->socket);
    if (link->wake_fd >= 0)
        close(link->wake_fd);
    spool_close(link->spool);
    free(link);
}

void link_send(struct link *link, uint32_t type, const uint64_t *numbers, size_t count)
{
    uint8_t frame[sizeof(struct wire_header) + MAX_COMMAND_NUMBERS * VARINT_MAX_SIZE];
    uint8_t *payload = frame + sizeof(struct wire_header), *end = payload;
    for (size_t i = 0; i < count && i < MAX_COMMAND_NUMBERS; i++)
        end = varint_put(end, numbers[i]);
    struct wire_header header = {.size = (uint32_t)(end - payload), .type = type};
    memcpy(frame, &header, sizeof header);
    /* One command is out at a time, so the socket always has room for it. */
    send(link->socket, frame, (size_t)(end - frame), MSG_NOSIGNAL);
}

static bool has_arrived(struct link *link, uint64_t end)
{
    if (spool_end(link->spool) >= end)
        return true;
    eventfd_t ignored;
    eventfd_read(link->wake_fd, &ignored);
    link->awaited_end = end;
    return spool_end(link->spool) >= end;
}

static bool take_frame(struct link *link, bool *is_whole, struct frame *frame, struct error *error)
{
    struct wire_header header;
    uint64_t payload = link->next_frame + sizeof header;
    *is_whole = false;
    if (!has_arrived(link, payload))
        return true;
    if (!spool_read(link->spool, link->next_frame, &header, sizeof header, error))
        return false;
    if (header.size > WIRE_MAX_PAYLOAD)
        return link_malformed("frame", error);
    *is_whole = has_arrived(link, payload + header.size);
    if (*is_whole) {
        *frame = (struct frame){.type = header.type, .size = header.size, .offset = payload};
        link->next_frame = payload + header.size;
    }
    return true;
}

bool link_next(struct link *link, enum link_state *state, struct frame *frame, struct error *error)
{
    bool had_ended = link->has_ended, is_whole;
    if (!take_frame(link, &is_whole, frame, error))
        return false;
    if (!is_whole && !had_ended && link->has_ended)
        eventfd_write(link->wake_fd, 1); /* the wake-up for the end may just have been used up */
    *state = is_whole ? LINK_HAS_FRAME : had_ended ? LINK_CLOSED : LINK_IDLE;
    if (*state == LINK_CLOSED && link->has_failed) {
        *error = link->failure;
        return false;
    }
    return true;
}

bool link_has_frame(struct link *link)
{
    struct wire_header header;
    struct error ignored;
    uint64_t payload = link->next_frame + sizeof header;
    return spool_end(link->spool) >= payload &&
           spool_read(link->spool, link->next_frame, &header, sizeof header, &ignored) &&
           spool_end(link->spool) >= payload + header.size;
}

int link_wake_fd(const struct link *link)
{
    return link->wake_fd;
}

struct spool *link_spool(const struct link *link)
{
    return link->spool;
}
