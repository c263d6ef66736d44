#include "record/sockets.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/map.h"
#include "base/proc_files.h"
#include "wire/rendezvous.h"

enum { ACCEPTS_CONNECTIONS = 0x10000, CONNECT_SECONDS = 10, BACKLOG = 64 };

bool socket_name_random(const char *prefix, struct socket_name *name, struct error *error)
{
    uint8_t bytes[RENDEZVOUS_RANDOM_DIGITS / 2];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return error_set(error, "cannot get random numbers: %s", strerror(errno));
    char *at = name->text + sprintf(name->text, "@%s", prefix);
    for (size_t i = 0; i < sizeof bytes; i++)
        at += sprintf(at, "%02x", bytes[i]);
    return true;
}

/* Maps "socket:[INODE]", as /proc/PID/fd spells it, to where the socket's name is in the table. */
static void index_listeners(char *table, const char *part, struct map *listeners)
{
    char *rest = table;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char flags[16], inode[24], link[40];
        int name_at = 0;
        if (!strstr(line, part) ||
            sscanf(line, "%*s %*s %*s %15s %*s %*s %23s %n", flags, inode, &name_at) != 2 ||
            !(strtoul(flags, NULL, 16) & ACCEPTS_CONNECTIONS))
            continue;
        struct error ignored;
        size_t size = (size_t)sprintf(link, "socket:[%s]", inode);
        int64_t *offset = map_insert(listeners, link, size, &ignored);
        if (offset)
            *offset = line + name_at - table;
    }
}

bool socket_find(const struct process *process, const char *part, struct socket_name *name)
{
    char *table = proc_read(proc_path(process->pid, "net/unix").text, NULL);
    struct map listeners = {0};
    index_listeners(table, part, &listeners);
    DIR *fds = listeners.count ? opendir(proc_path(process->pid, "fd").text) : NULL;
    const int64_t *offset = NULL;
    for (const struct dirent *entry; fds && !offset && (entry = readdir(fds));) {
        char link[40];
        ssize_t size = readlinkat(dirfd(fds), entry->d_name, link, sizeof link);
        offset = size > 0 ? map_find(&listeners, link, (size_t)size) : NULL;
    }
    bool is_found = offset != NULL;
    if (is_found)
        snprintf(name->text, sizeof name->text, "%s", table + *offset);
    if (fds)
        closedir(fds);
    map_free(&listeners);
    free(table);
    return is_found;
}

static socklen_t make_address(const char *name, struct sockaddr_un *address)
{
    size_t size = strnlen(name, sizeof address->sun_path - 1);
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    memcpy(address->sun_path, name, size);
    if (name[0] == '@')
        address->sun_path[0] = '\0';
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size);
}

void socket_name_of_peer(int socket, struct socket_name *name)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;
    *name = (struct socket_name){0};
    if (getpeername(socket, (struct sockaddr *)&address, &size) == 0 && !address.sun_path[0] &&
        address.sun_path[1]) {
        memcpy(name->text, address.sun_path, sizeof address.sun_path);
        name->text[0] = '@';
    }
}

static int fail_with(int fd, int cause)
{
    close(fd);
    errno = cause;
    return -1;
}

static int connect_here(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = make_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    struct timeval patience = {.tv_sec = CONNECT_SECONDS}; /* for a listener whose queue is full */
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return connect(fd, (struct sockaddr *)&address, size) == 0 ? fd : fail_with(fd, errno);
}

/* Through a descriptor, as the whole path may be too long for a socket's address. */
static int connect_to_file(const struct process *process, const char *path)
{
    int file = proc_open_as_seen_by(process->pid, path, O_PATH);
    if (file < 0)
        return -1;
    char name[32];
    sprintf(name, "/proc/self/fd/%d", file);
    int fd = connect_here(name);
    fail_with(file, errno);
    return fd;
}

/* In a child, as there is no way back. Root takes on the process's user, being nobody in a
 * container with its own users; the owner of such a container gets in through its user namespace.
 */
static int enter_and_connect(const struct process *process, const char *name)
{
    if (!proc_shares_namespace(process->pid, "ns/net")) {
        int network = open(proc_path(process->pid, "ns/net").text, O_RDONLY | O_CLOEXEC);
        int users = open(proc_path(process->pid, "ns/user").text, O_RDONLY | O_CLOEXEC);
        if (setns(network, CLONE_NEWNET) != 0 &&
            (setns(users, CLONE_NEWUSER) != 0 || setns(network, CLONE_NEWNET) != 0))
            return fail_with(network, EXDEV);
    }
    if (geteuid() == 0)
        syscall(SYS_setresuid, -1, process->uid, -1);
    return connect_here(name);
}

/* An errno, and with 0 a descriptor. */
struct handover {
    int cause;
    struct iovec data;
    struct msghdr message;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void handover_init(struct handover *handover)
{
    *handover = (struct handover){.cause = EIO, .data = {&handover->cause, sizeof handover->cause}};
    handover->message = (struct msghdr){.msg_iov = &handover->data,
                                        .msg_iovlen = 1,
                                        .msg_control = handover->control,
                                        .msg_controllen = sizeof handover->control};
}

static void hand_over(int channel, int fd)
{
    struct handover handover;
    handover_init(&handover);
    handover.cause = fd < 0 ? errno : 0;
    struct cmsghdr header = {
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(handover.control, &header, sizeof header);
    memcpy(handover.control + CMSG_LEN(0), &fd, sizeof fd);
    if (fd < 0)
        handover.message.msg_controllen = 0;
    sendmsg(channel, &handover.message, MSG_NOSIGNAL);
}

static int connect_from_inside(const struct process *process, const char *name)
{
    int channel[2], fd = -1;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel) != 0)
        return -1;
    pid_t helper = fork();
    if (helper == 0) {
        hand_over(channel[1], enter_and_connect(process, name));
        _exit(0);
    }
    close(channel[1]);
    struct handover handover;
    handover_init(&handover);
    if (recvmsg(channel[0], &handover.message, MSG_CMSG_CLOEXEC) > 0 &&
        handover.message.msg_controllen)
        memcpy(&fd, handover.control + CMSG_LEN(0), sizeof fd);
    if (helper > 0)
        waitpid(helper, NULL, 0);
    fail_with(channel[0], handover.cause);
    return fd;
}

static bool peer_of(int fd, struct ucred *peer)
{
    socklen_t size = sizeof *peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0;
}

int socket_connect(const struct process *process, const struct socket_name *name)
{
    int fd;
    if (name->text[0] != '@')
        fd = connect_to_file(process, name->text);
    else if (proc_shares_namespace(process->pid, "ns/net") &&
             proc_shares_namespace(process->pid, "ns/user"))
        fd = connect_here(name->text);
    else
        fd = connect_from_inside(process, name->text);
    struct ucred peer;
    if (fd >= 0 && (!peer_of(fd, &peer) || peer.pid != process->pid))
        return fail_with(fd, EBADE);
    return fd;
}

bool socket_listen(const struct socket_name *name, int *listener, struct error *error)
{
    struct sockaddr_un address;
    socklen_t size = make_address(name->text, &address);
    *listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*listener >= 0 && (bind(*listener, (struct sockaddr *)&address, size) != 0 ||
                           listen(*listener, BACKLOG) != 0))
        *listener = fail_with(*listener, errno);
    return *listener >= 0 || error_set(error, "cannot listen for the agent: %s", strerror(errno));
}

int socket_accept(int listener, pid_t *peer)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred caller;
    if (fd < 0)
        return -1;
    if (!peer_of(fd, &caller) || (caller.uid != geteuid() && geteuid() != 0))
        return fail_with(fd, EACCES);
    *peer = caller.pid;
    return fd;
}
