#include "agent/channel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/system.h"

/* The kernel caps this; more room means fewer waits in a pause. */
enum { SEND_BUFFER_SIZE = 4 << 20 };

static socklen_t abstract_address(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t size = strnlen(name, sizeof address->sun_path - 1);
    memcpy(address->sun_path + 1, name, size);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + size);
}

static int close_failed(int socket)
{
    if (socket >= 0)
        close(socket);
    return -1;
}

static int keep_if_trusted(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (socket < 0 || getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (peer.uid != 0 && peer.uid != geteuid()))
        return close_failed(socket);
    int buffer_size = SEND_BUFFER_SIZE;
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &buffer_size, sizeof buffer_size);
    return agent_mark_descriptor(socket);
}

int channel_listen(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = abstract_address(name, &address);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 ||
        listen(listener, 16) != 0)
        return close_failed(listener);
    return agent_mark_descriptor(listener);
}

/* What is left of a timeout that began at `start`. */
static int time_left(int timeout_ms, uint64_t start)
{
    if (timeout_ms < 0)
        return -1;
    uint64_t spent_ms = (agent_now() - start) / MILLISECOND_NS;
    return spent_ms < (uint64_t)timeout_ms ? timeout_ms - (int)spent_ms : 0;
}

bool channel_wait(int descriptor, short events, int timeout_ms)
{
    struct pollfd wanted = {.fd = descriptor, .events = events};
    uint64_t start = agent_now();
    int ready = 0;
    do
        ready = poll(&wanted, 1, time_left(timeout_ms, start));
    while (ready < 0 && errno == EINTR);
    return ready > 0;
}

int channel_accept(int listener, int timeout_ms)
{
    uint64_t start = agent_now();
    while (time_left(timeout_ms, start) != 0 &&
           channel_wait(listener, POLLIN, time_left(timeout_ms, start))) {
        int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (socket < 0 && (errno == EBADF || errno == EINVAL || errno == ENOTSOCK))
            break;
        socket = keep_if_trusted(socket);
        if (socket >= 0)
            return socket;
        /* Neither strangers nor a lack of descriptors may make us spin. */
        agent_sleep(10 * MILLISECOND_NS);
    }
    return -1;
}

int channel_connect(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = abstract_address(name, &address);
    int caller = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (caller < 0 || connect(caller, (struct sockaddr *)&address, size) != 0)
        return close_failed(caller);
    return keep_if_trusted(caller);
}

/* Judges the result of a send or receive that moved nothing. */
static bool may_retry(ssize_t result, int socket, short events, int patience_ms)
{
    return result < 0 && (errno == EINTR || errno == EAGAIN) &&
           channel_wait(socket, events, patience_ms);
}

bool channel_send(int socket, const void *bytes, size_t size, int patience_ms)
{
    for (size_t done = 0; done < size;) {
        ssize_t sent =
            send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent > 0)
            done += (size_t)sent;
        else if (!may_retry(sent, socket, POLLOUT, patience_ms))
            return false;
    }
    return true;
}

bool channel_receive(int socket, void *bytes, size_t size, int patience_ms)
{
    for (size_t done = 0; done < size;) {
        ssize_t received = recv(socket, (char *)bytes + done, size - done, MSG_DONTWAIT);
        if (received > 0)
            done += (size_t)received;
        else if (!may_retry(received, socket, POLLIN, patience_ms))
            return false;
    }
    return true;
}

bool channel_is_closed(int socket)
{
    return channel_wait(socket, POLLRDHUP, 0);
}
