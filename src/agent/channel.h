/* The agent's end of the sockets in wire/rendezvous.h. Nothing here raises SIGPIPE or waits
 * without a limit, except `channel_accept`. Functions that make a socket return -1 on failure. */
#ifndef HEAPDB_AGENT_CHANNEL_H
#define HEAPDB_AGENT_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

int channel_listen(const char *name);
/* These two deal only with our own user and root. A negative timeout is none. */
int channel_accept(int listener, int timeout_ms);
int channel_connect(const char *name);

/* Both fail when the peer has gone, or has made no progress for `patience_ms`. */
bool channel_send(int socket, const void *bytes, size_t size, int patience_ms);
bool channel_receive(int socket, void *bytes, size_t size, int patience_ms);

bool channel_is_closed(int socket);

/* Waits for `events` on the descriptor, through signals. */
bool channel_wait(int descriptor, short events, int timeout_ms);

#endif
