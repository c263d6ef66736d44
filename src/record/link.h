/* A connection to an agent. A thread empties the socket into a spool at once, so that the length
 * of the target's pause never depends on how fast the recording is stored. */
#ifndef HEAPDB_RECORD_LINK_H
#define HEAPDB_RECORD_LINK_H

#include "record/spool.h"

struct frame {
    uint32_t type, size;
    uint64_t offset; /* of the payload, in the spool */
};

enum link_state { LINK_HAS_FRAME, LINK_IDLE, LINK_CLOSED };

struct link;

/* Owns the socket, also on failure. `folder` outlives the link. */
bool link_open(int socket, const char *folder, struct link **link, struct error *error);
/* Takes NULL. */
void link_close(struct link *link);

/* A command whose payload is these numbers. A peer that is gone shows as LINK_CLOSED later. */
void link_send(struct link *link, uint32_t type, const uint64_t *numbers, size_t count);

/* Never waits. After LINK_IDLE, `link_wake_fd` turns readable when there is news. */
bool link_next(struct link *link, enum link_state *state, struct frame *frame, struct error *error);
/* Whether `link_next` would give one. */
bool link_has_frame(struct link *link);
int link_wake_fd(const struct link *link);
struct spool *link_spool(const struct link *link);

/* The one line for a message that breaks the rules of wire/wire.h. False. */
bool link_malformed(const char *what, struct error *error);

#endif
