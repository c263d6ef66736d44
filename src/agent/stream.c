#include "agent/stream.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/system.h"
#include "wire/wire.h"

enum { SPARE_BLOCKS = STREAM_BLOCK_COUNT / 8 };

/* A small part of the time that a walk takes to fill the ring. */
#define NAP_NS (MILLISECOND_NS / 5)

static size_t ring_size(const struct stream *stream)
{
    return (size_t)stream->mapped_count * STREAM_BLOCK_SIZE;
}

static uint32_t waiting_count(const struct stream *stream)
{
    return stream->full_count - stream->sent_count;
}

/* `number` is one of the two counts. */
static uint8_t *block_start(const struct stream *stream, uint32_t number)
{
    return stream->blocks + (size_t)(number % stream->block_count) * STREAM_BLOCK_SIZE;
}

/* Whether no other thread sends its blocks. */
static bool is_alone(const struct stream *stream)
{
    return !stream->sender.is_running && !stream->outlet;
}

/* While the recorder keeps up, one block is enough, and it stays in the processor's cache. */
static void rewind_if_empty(struct stream *stream)
{
    if (!waiting_count(stream))
        stream->full_count = stream->sent_count = 0;
}

static void start_block(struct stream *stream)
{
    if (is_alone(stream))
        rewind_if_empty(stream);
    stream->at = block_start(stream, stream->full_count);
    stream->limit = stream->at + STREAM_BLOCK_SIZE;
}

static void end_block(struct stream *stream)
{
    uint32_t number = stream->full_count;
    stream->sizes[number % stream->block_count] =
        (uint32_t)(stream->at - block_start(stream, number));
    stream->full_count = number + 1;
}

static const uint8_t *rest_of_first_block(const struct stream *stream, size_t *size)
{
    *size = stream->sizes[stream->sent_count % stream->block_count] - stream->first_sent;
    return block_start(stream, stream->sent_count) + stream->first_sent;
}

static void drop_first_block(struct stream *stream)
{
    stream->first_sent = 0;
    stream->sent_count++;
}

static void drop_untouched_blocks(struct stream *stream)
{
    stream->full_count = stream->sent_count + (stream->first_sent > 0);
}

/* Of a block that waits. `errno` says why not. */
static bool send_some(struct stream *stream)
{
    size_t size;
    const uint8_t *rest = rest_of_first_block(stream, &size);
    ssize_t sent = send(stream->socket, rest, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0)
        return false;
    stream->first_sent += (size_t)sent;
    if ((size_t)sent == size)
        drop_first_block(stream);
    return true;
}

static bool is_only_full(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* Leaves `kept` blocks waiting, or more when the socket is full. False when it is broken. */
static bool send_without_waiting(struct stream *stream, uint32_t kept)
{
    while (waiting_count(stream) > kept)
        if (!send_some(stream))
            return is_only_full();
    return true;
}

static bool send_first_block(struct stream *stream, int patience_ms)
{
    size_t size;
    const uint8_t *rest = rest_of_first_block(stream, &size);
    if (!channel_send(stream->socket, rest, size, patience_ms))
        return false;
    drop_first_block(stream);
    return true;
}

/* --- With no sender --- */

static void wait_for_recorder(struct stream *stream)
{
    uint64_t now = agent_now();
    uint64_t left_ms = now < stream->deadline_ns ? (stream->deadline_ns - now) / MILLISECOND_NS : 0;
    bool deadline_is_nearer = left_ms < (uint64_t)stream->stall_ms;
    if (!channel_wait(stream->socket, POLLOUT,
                      deadline_is_nearer ? (int)left_ms : stream->stall_ms))
        stream->state = deadline_is_nearer ? STREAM_PAST_DEADLINE : STREAM_STALLED;
}

static void send_block(struct stream *stream)
{
    end_block(stream);
    stream->is_sending |= waiting_count(stream) >= stream->block_count - SPARE_BLOCKS;
    while (stream->is_sending && stream->state == STREAM_OK) {
        /* What a large ring has beyond a small one stays until after the pause. */
        if (!send_without_waiting(stream, stream->block_count - STREAM_BLOCK_COUNT))
            stream->state = STREAM_STALLED;
        else if (waiting_count(stream) < stream->block_count)
            return;
        else
            wait_for_recorder(stream);
    }
}

/* --- With one. Each side naps for the other, as waking a thread would cost the walk more --- */

static void *run_sender(void *argument)
{
    struct stream *stream = argument;
    struct stream_sender *sender = &stream->sender;
    channel_wait(sender->doorbell, POLLIN, -1);
    while (!sender->must_stop && !sender->has_lost_socket) {
        sender->has_lost_socket = !send_without_waiting(stream, 0);
        if (waiting_count(stream))
            channel_wait(stream->socket, POLLOUT, 1);
        else
            agent_sleep(NAP_NS);
    }
    return NULL;
}

void stream_start_sender(struct stream *stream)
{
    struct stream_sender *sender = &stream->sender;
    sender->doorbell = agent_mark_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (sender->doorbell < 0)
        return;
    sender->is_running = agent_thread_start(&sender->thread, run_sender, stream);
    if (!sender->is_running)
        close(sender->doorbell);
}

static void stop_sender(struct stream *stream)
{
    struct stream_sender *sender = &stream->sender;
    if (!sender->is_running)
        return;
    sender->must_stop = true;
    eventfd_write(sender->doorbell, 1);
    agent_thread_join(sender->thread);
    close(sender->doorbell);
    sender->is_running = false;
}

/* Only once the next block is free, so that after a failure the writer still has one of its own. */
static void hand_block_to_sender(struct stream *stream)
{
    uint64_t stall_ns = agent_now() + (uint64_t)stream->stall_ms * MILLISECOND_NS;
    for (; waiting_count(stream) == stream->block_count - 1; agent_sleep(NAP_NS)) {
        uint64_t now = agent_now();
        if (stream->sender.has_lost_socket || now > stall_ns || now > stream->deadline_ns) {
            stream->state = now > stream->deadline_ns ? STREAM_PAST_DEADLINE : STREAM_STALLED;
            return;
        }
    }
    end_block(stream);
    /* Late, as a busy sender and recorder slow the walk, and a small heap needs neither. */
    if (stream->full_count == stream->block_count / 4 * 3)
        eventfd_write(stream->sender.doorbell, 1);
}

/* --- With other streams on the socket --- */

/* For the holder of the turn. False when the socket is broken. */
static bool send_in_turn(struct stream *stream)
{
    struct stream_outlet *outlet = stream->outlet;
    while (outlet->unfinished && outlet->unfinished->first_sent)
        if (!send_some(outlet->unfinished))
            return is_only_full();
    bool is_open = send_without_waiting(stream, 0);
    outlet->unfinished = stream->first_sent ? stream : NULL;
    return is_open;
}

/* False if another stream has the turn. */
static bool try_turn(struct stream *stream, bool is_between_blocks)
{
    if (atomic_exchange(&stream->outlet->is_taken, true))
        return false;
    if (!send_in_turn(stream))
        stream->state = STREAM_STALLED;
    if (is_between_blocks)
        rewind_if_empty(stream);
    stream->outlet->is_taken = false;
    return true;
}

static bool lacks_next_block(const struct stream *stream)
{
    return waiting_count(stream) == stream->block_count - 1;
}

/* As with a sender, the writer gives its block up only once it has the next. */
static void send_block_in_turns(struct stream *stream)
{
    while (stream->state == STREAM_OK && lacks_next_block(stream)) {
        if (agent_now() > stream->deadline_ns)
            stream->state = STREAM_PAST_DEADLINE;
        else if (!try_turn(stream, false))
            agent_sleep(NAP_NS);
        else if (stream->state == STREAM_OK && lacks_next_block(stream))
            wait_for_recorder(stream);
    }
    if (stream->state != STREAM_OK)
        return;
    end_block(stream);
    stream->is_sending |= waiting_count(stream) >= stream->block_count / 4 * 3;
    if (stream->is_sending)
        try_turn(stream, true);
}

void stream_lend(struct stream *stream, struct stream *borrower, uint32_t block_count)
{
    stream->outlet = &stream->own_outlet;
    stream->block_count -= block_count;
    *borrower =
        (struct stream){.socket = stream->socket,
                        .stall_ms = stream->stall_ms,
                        .blocks = stream->blocks + (size_t)stream->block_count * STREAM_BLOCK_SIZE,
                        .block_count = block_count,
                        .outlet = stream->outlet,
                        .deadline_ns = UINT64_MAX};
    start_block(borrower);
}

bool stream_take_back(struct stream *stream, struct stream *borrower, bool keep, int patience_ms)
{
    struct stream_outlet *outlet = stream->outlet;
    struct stream *unfinished = outlet->unfinished;
    outlet->unfinished = NULL;
    outlet->is_broken =
        outlet->is_broken ||
        (unfinished && unfinished->first_sent && !send_first_block(unfinished, patience_ms)) ||
        !stream_drain(borrower, keep, patience_ms);
    if (outlet->is_broken)
        stream->state = STREAM_STALLED;
    return !outlet->is_broken;
}

/* --- Any way --- */

bool stream_open(struct stream *stream, int socket, uint32_t block_count)
{
    *stream = (struct stream){.socket = socket,
                              .stall_ms = STREAM_STALL_MS,
                              .blocks = agent_map((size_t)block_count * STREAM_BLOCK_SIZE),
                              .block_count = block_count,
                              .mapped_count = block_count,
                              .deadline_ns = UINT64_MAX};
    if (!stream->blocks)
        return false;
    agent_prefault(stream->blocks, ring_size(stream));
    agent_discount_memory(stream->blocks, ring_size(stream));
    start_block(stream);
    return true;
}

void stream_restart(struct stream *stream, int socket)
{
    *stream = (struct stream){.socket = socket,
                              .stall_ms = STREAM_PATIENT_STALL_MS,
                              .blocks = stream->blocks,
                              .block_count = stream->mapped_count,
                              .mapped_count = stream->mapped_count,
                              .deadline_ns = UINT64_MAX};
    if (stream->blocks)
        start_block(stream);
}

void stream_close(struct stream *stream)
{
    stop_sender(stream);
    if (stream->mapped_count)
        agent_unmap(stream->blocks, ring_size(stream));
    stream->blocks = NULL;
}

void stream_end_frame(struct stream *stream)
{
    if (!stream->frame)
        return;
    struct wire_header header = {.type = stream->frame_type};
    header.size = (uint32_t)((size_t)(stream->at - stream->frame) - sizeof header);
    memcpy(stream->frame, &header, sizeof header);
    stream->frame = NULL;
}

static void next_block(struct stream *stream)
{
    if (stream->state == STREAM_OK)
        (stream->outlet              ? send_block_in_turns
         : stream->sender.is_running ? hand_block_to_sender
                                     : send_block)(stream);
    if (stream->state == STREAM_OK && agent_now() > stream->deadline_ns)
        stream->state = STREAM_PAST_DEADLINE;
    if (stream->state != STREAM_OK && is_alone(stream))
        drop_untouched_blocks(stream);
    start_block(stream);
}

void stream_reserve(struct stream *stream, uint32_t type, size_t size)
{
    size_t room = (size_t)(stream->limit - stream->at);
    if (stream->frame && stream->frame_type == type && room >= size)
        return;
    stream_end_frame(stream);
    if (room < sizeof(struct wire_header) + size)
        next_block(stream);
    stream->frame = stream->at;
    stream->frame_type = type;
    stream->at += sizeof(struct wire_header);
}

bool stream_drain(struct stream *stream, bool keep, int patience_ms)
{
    stop_sender(stream);
    stream_end_frame(stream);
    if (keep)
        end_block(stream);
    else
        drop_untouched_blocks(stream);
    while (waiting_count(stream))
        if (!send_first_block(stream, patience_ms))
            return false;
    start_block(stream);
    return true;
}
