/* Preloaded, it stops a recorder as SIGSTOP would, once the first megabyte has come from the agent.
 * Only a walk sends that much, and the walk of a large heap cannot end while nobody reads. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

enum { STOPPING_SIZE = 1 << 20 };

/* <sys/socket.h> may define `recv` inline, and turn calls to it into the second function. */
ssize_t recv(int socket, void *bytes, size_t size, int flags);
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
ssize_t __recv_chk(int socket, void *bytes, size_t size, size_t capacity, int flags);

ssize_t recv(int socket, void *bytes, size_t size, int flags)
{
    static _Thread_local ssize_t total;
    ssize_t received = syscall(SYS_recvfrom, socket, bytes, size, flags, NULL, NULL);
    if (received > 0 && total < STOPPING_SIZE) {
        total += received;
        if (total >= STOPPING_SIZE)
            raise(SIGSTOP);
    }
    return received;
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
ssize_t __recv_chk(int socket, void *bytes, size_t size, size_t capacity, int flags)
{
    return recv(socket, bytes, size < capacity ? size : capacity, flags);
}
