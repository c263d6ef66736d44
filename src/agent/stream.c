#include "agent/stream.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "agent/channel.h"
#include "agent/system.h"
#include "wire/wire.h"

enum { SPARE_BLOCKS = STREAM_BLOCK_COUNT / 8 };

static size_t ring_size(const struct stream *stream)
{
    return (size_t)stream->block_count * STREAM_BLOCK_SIZE;
}

static uint32_t block_after_first(const struct stream *stream, uint32_t distance)
{
    return (stream->first_full + distance) % stream->block_count;
}

static uint8_t *block_start(const struct stream *stream, uint32_t block)
{
    return stream->blocks + (size_t)block * STREAM_BLOCK_SIZE;
}

static void start_block(struct stream *stream)
{
    /* While the recorder keeps up, one block is enough, and it stays in the processor's cache. */
    if (!stream->full_count)
        stream->first_full = 0;
    stream->at = block_start(stream, block_after_first(stream, stream->full_count));
    stream->limit = stream->at + STREAM_BLOCK_SIZE;
}

bool stream_open(struct stream *stream, int socket, uint32_t block_count)
{
    *stream = (struct stream){.socket = socket,
                              .stall_ms = STREAM_STALL_MS,
                              .blocks = agent_map((size_t)block_count * STREAM_BLOCK_SIZE),
                              .block_count = block_count,
                              .deadline_ns = UINT64_MAX};
    if (!stream->blocks)
        return false;
    agent_prefault(stream->blocks, ring_size(stream));
    agent_discount_memory((int64_t)ring_size(stream));
    start_block(stream);
    return true;
}

void stream_restart(struct stream *stream, int socket)
{
    *stream = (struct stream){.socket = socket,
                              .stall_ms = STREAM_PATIENT_STALL_MS,
                              .blocks = stream->blocks,
                              .block_count = stream->block_count,
                              .deadline_ns = UINT64_MAX};
    if (stream->blocks)
        start_block(stream);
}

void stream_close(struct stream *stream)
{
    agent_discount_memory(stream->blocks ? -(int64_t)ring_size(stream) : 0);
    agent_unmap(stream->blocks, ring_size(stream));
    stream->blocks = NULL;
}

static void end_frame(struct stream *stream)
{
    if (!stream->frame)
        return;
    struct wire_header header = {.type = stream->frame_type};
    header.size = (uint32_t)((size_t)(stream->at - stream->frame) - sizeof header);
    memcpy(stream->frame, &header, sizeof header);
    stream->frame = NULL;
}

static void end_block(struct stream *stream)
{
    uint32_t block = block_after_first(stream, stream->full_count++);
    stream->sizes[block] = (uint32_t)(stream->at - block_start(stream, block));
}

static void drop_first_block(struct stream *stream)
{
    stream->first_full = block_after_first(stream, 1);
    stream->full_count--;
    stream->first_sent = 0;
}

static void send_without_waiting(struct stream *stream)
{
    /* What a large ring has beyond a small one stays until after the pause. */
    while (stream->full_count > stream->block_count - STREAM_BLOCK_COUNT) {
        size_t size = stream->sizes[stream->first_full];
        ssize_t sent =
            send(stream->socket, block_start(stream, stream->first_full) + stream->first_sent,
                 size - stream->first_sent, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent < 0) {
            if (errno != EAGAIN && errno != EINTR)
                stream->state = STREAM_STALLED;
            return;
        }
        stream->first_sent += (size_t)sent;
        if (stream->first_sent == size)
            drop_first_block(stream);
    }
}

static void wait_for_recorder(struct stream *stream)
{
    uint64_t now = agent_now();
    uint64_t left_ms = now < stream->deadline_ns ? (stream->deadline_ns - now) / MILLISECOND_NS : 0;
    bool deadline_is_nearer = left_ms < (uint64_t)stream->stall_ms;
    if (!channel_wait(stream->socket, POLLOUT,
                      deadline_is_nearer ? (int)left_ms : stream->stall_ms))
        stream->state = deadline_is_nearer ? STREAM_PAST_DEADLINE : STREAM_STALLED;
}

static void next_block(struct stream *stream)
{
    if (stream->state == STREAM_OK) {
        end_block(stream);
        stream->is_sending |= stream->full_count >= stream->block_count - SPARE_BLOCKS;
        if (stream->is_sending)
            send_without_waiting(stream);
        while (stream->state == STREAM_OK && stream->full_count == stream->block_count) {
            wait_for_recorder(stream);
            send_without_waiting(stream);
        }
        if (stream->state == STREAM_OK && agent_now() > stream->deadline_ns)
            stream->state = STREAM_PAST_DEADLINE;
    }
    if (stream->state != STREAM_OK)
        stream->full_count = stream->first_sent > 0;
    start_block(stream);
}

void stream_reserve(struct stream *stream, uint32_t type, size_t size)
{
    size_t room = (size_t)(stream->limit - stream->at);
    if (stream->frame && stream->frame_type == type && room >= size)
        return;
    end_frame(stream);
    if (room < sizeof(struct wire_header) + size)
        next_block(stream);
    stream->frame = stream->at;
    stream->frame_type = type;
    stream->at += sizeof(struct wire_header);
}

bool stream_drain(struct stream *stream, bool keep, int patience_ms)
{
    end_frame(stream);
    if (keep)
        end_block(stream);
    else
        stream->full_count = stream->first_sent > 0;
    for (; stream->full_count; drop_first_block(stream)) {
        const uint8_t *rest = block_start(stream, stream->first_full) + stream->first_sent;
        size_t size = stream->sizes[stream->first_full] - stream->first_sent;
        if (!channel_send(stream->socket, rest, size, patience_ms))
            return false;
    }
    start_block(stream);
    return true;
}
