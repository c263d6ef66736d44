/* Building one frame (wire/wire.h) in memory that the caller provides. Safe at any time. */
#ifndef HEAPDB_AGENT_MESSAGE_H
#define HEAPDB_AGENT_MESSAGE_H

#include <stdbool.h>
#include <stddef.h>

#include "wire/wire.h"

struct message {
    uint8_t *start, *at, *end;
    uint32_t type;
    bool overflowed; /* something did not fit, so the message cannot be sent */
};

struct message message_begin(void *memory, size_t capacity, uint32_t type);

void message_u(struct message *message, uint64_t value);
void message_s(struct message *message, int64_t value);
void message_maybe(struct message *message, int64_t value); /* negative: not measured */
/* NULL is empty. Text is cut at WIRE_MAX_TEXT. */
void message_text(struct message *message, const char *text);
void message_summary(struct message *message, const struct wire_summary *summary);

/* Writes the header, and returns the whole frame's size, or 0 if it overflowed. */
size_t message_finish(struct message *message);

/* Taken now by `method`, with nothing measured. */
struct wire_summary summary_blank(enum wire_method method);

#endif
