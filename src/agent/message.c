#include "agent/message.h"

#include <string.h>

#include "agent/system.h"
#include "wire/varint.h"

struct message message_begin(void *memory, size_t capacity, uint32_t type)
{
    uint8_t *start = memory;
    return (struct message){.start = start,
                            .at = start + sizeof(struct wire_header),
                            .end = start + capacity,
                            .type = type};
}

static bool has_room(struct message *message, size_t size)
{
    message->overflowed |= (size_t)(message->end - message->at) < size;
    return !message->overflowed;
}

void message_u(struct message *message, uint64_t value)
{
    if (has_room(message, VARINT_MAX_SIZE))
        message->at = varint_put(message->at, value);
}

void message_s(struct message *message, int64_t value)
{
    message_u(message, zigzag_encode(value));
}

void message_maybe(struct message *message, int64_t value)
{
    message_u(message, value < 0 ? 0 : (uint64_t)value + 1);
}

void message_text(struct message *message, const char *text)
{
    size_t size = text ? strnlen(text, WIRE_MAX_TEXT) : 0;
    message_u(message, size);
    if (size && has_room(message, size)) {
        memcpy(message->at, text, size);
        message->at += size;
    }
}

void message_summary(struct message *message, const struct wire_summary *summary)
{
    message_u(message, summary->time_ns);
    message_u(message, summary->flags);
    message_u(message, summary->method);
    message_maybe(message, summary->pause_ns);
    message_maybe(message, summary->gc_generation);
    message_maybe(message, summary->gc_number);
    message_maybe(message, summary->free_bytes);
    message_maybe(message, summary->gc_resident_bytes);
    message_maybe(message, summary->working_set_bytes);
    message_text(message, summary->note);
}

size_t message_finish(struct message *message)
{
    size_t size = (size_t)(message->at - message->start);
    struct wire_header header = {.size = (uint32_t)(size - sizeof header), .type = message->type};
    if (message->overflowed || size - sizeof header > WIRE_MAX_PAYLOAD)
        return 0;
    memcpy(message->start, &header, sizeof header);
    return size;
}

struct wire_summary summary_blank(enum wire_method method)
{
    return (struct wire_summary){.time_ns = agent_now(),
                                 .method = method,
                                 .pause_ns = WIRE_UNMEASURED,
                                 .gc_generation = WIRE_UNMEASURED,
                                 .gc_number = WIRE_UNMEASURED,
                                 .free_bytes = WIRE_UNMEASURED,
                                 .gc_resident_bytes = WIRE_UNMEASURED,
                                 .working_set_bytes = WIRE_UNMEASURED};
}
