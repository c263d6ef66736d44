/* A forked copy of the target, which the program is not told of. It has one thread, and so calls
 * nothing that may take a lock. All of this may run while the world is stopped. */
#ifndef HEAPDB_AGENT_CHILD_H
#define HEAPDB_AGENT_CHILD_H

#include <sys/types.h>

#include "agent/walk.h"

/* The process's resident anonymous memory, which a fork may come to copy; 0 when unknown. */
uint64_t anonymous_memory(void);

/* Ask just before each fork, as a snapshot may have waited for a long time. */
bool child_has_room(const struct take_request *request);

/* Returns as fork() does, but runs none of its handlers. */
pid_t child_clone(void);

/* First of all in the child. `socket` becomes descriptor 0, and the only one. */
void child_settle(int socket, const struct take_request *request);

/* Kills it if it still runs, and waits for it. */
void child_end(pid_t pid);

#endif
