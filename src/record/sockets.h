/* Finding and reaching the Unix sockets of another process, in whatever namespaces it is.
 * A name that starts with '@' is in the abstract namespace. */
#ifndef HEAPDB_RECORD_SOCKETS_H
#define HEAPDB_RECORD_SOCKETS_H

#include "record/process.h"

struct socket_name {
    char text[112];
};

/* '@', the prefix, and digits that nobody can guess. */
bool socket_name_random(const char *prefix, struct socket_name *name, struct error *error);

/* A socket that the process itself holds and listens on, whose name contains `part`. */
bool socket_find(const struct process *process, const char *part, struct socket_name *name);

/* Returns the socket, or -1 with errno set. That is EXDEV when its network namespace may not be
 * entered, and EBADE when some other process answers. */
int socket_connect(const struct process *process, const struct socket_name *name);

/* The abstract name that a socket is connected to; empty if it has none. */
void socket_name_of_peer(int socket, struct socket_name *name);

bool socket_listen(const struct socket_name *name, int *listener, struct error *error);
/* Never waits. Returns -1 unless a process of our own user called; root takes any user. */
int socket_accept(int listener, pid_t *peer);

#endif
