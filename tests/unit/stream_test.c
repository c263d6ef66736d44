#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/stream.h"
#include "agent/system.h"
#include "suite.h"
#include "wire/wire.h"

enum { ITEM_SIZE = 1000, ITEM_COUNT = 3 * STREAM_BLOCK_COUNT * STREAM_BLOCK_SIZE / ITEM_SIZE };
enum { PATIENCE_MS = 20000 };

struct reader {
    int socket;
    uint32_t item_count;
    bool is_garbled;
};

/* Each item starts with its number. */
static void *read_frames(void *argument)
{
    static uint8_t payload[STREAM_BLOCK_SIZE];
    struct reader *reader = argument;
    struct wire_header header;
    while (!reader->is_garbled &&
           channel_receive(reader->socket, &header, sizeof header, PATIENCE_MS)) {
        reader->is_garbled = header.type != WIRE_OBJECTS || header.size > sizeof payload ||
                             !channel_receive(reader->socket, payload, header.size, PATIENCE_MS);
        for (size_t at = 0; !reader->is_garbled && at < header.size;
             at += ITEM_SIZE, reader->item_count++)
            reader->is_garbled = memcmp(payload + at, &reader->item_count, sizeof(uint32_t)) != 0;
    }
    return NULL;
}

static void open_stream(struct stream *stream, struct reader *reader, bool has_sender)
{
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    REQUIRE(stream_open(stream, ends[0], STREAM_BLOCK_COUNT));
    *reader = (struct reader){.socket = ends[1]};
    stream->stall_ms = PATIENCE_MS;
    if (has_sender)
        stream_start_sender(stream);
    CU_ASSERT(stream->sender.is_running == has_sender);
}

static void write_items(struct stream *stream)
{
    for (uint32_t number = 0; number < ITEM_COUNT; number++) {
        stream_reserve(stream, WIRE_OBJECTS, ITEM_SIZE);
        memcpy(stream->at, &number, sizeof number);
        stream->at += ITEM_SIZE;
    }
}

static void drain_and_close(struct stream *stream, struct reader *reader, pthread_t thread)
{
    CU_ASSERT(stream_drain(stream, stream->state == STREAM_OK, PATIENCE_MS));
    stream_close(stream);
    close(stream->socket);
    agent_thread_join(thread);
    close(reader->socket);
    CU_ASSERT(!reader->is_garbled);
}

static void more_than_the_ring_holds_arrives_in_order(void)
{
    for (int has_sender = 0; has_sender < 2; has_sender++) {
        struct stream stream;
        struct reader reader;
        pthread_t thread;
        open_stream(&stream, &reader, has_sender);
        REQUIRE(agent_thread_start(&thread, read_frames, &reader));
        write_items(&stream);
        drain_and_close(&stream, &reader, thread);
        CU_ASSERT(reader.item_count == ITEM_COUNT);
    }
}

static void a_late_reader_ends_the_wait_and_gets_whole_frames(void)
{
    for (int trial = 0; trial < 4; trial++) {
        struct stream stream;
        struct reader reader;
        pthread_t thread;
        bool has_deadline = trial / 2;
        open_stream(&stream, &reader, trial % 2);
        if (has_deadline)
            stream.deadline_ns = agent_now() + 30 * MILLISECOND_NS;
        else
            stream.stall_ms = 30;
        write_items(&stream);
        CU_ASSERT(stream.state == (has_deadline ? STREAM_PAST_DEADLINE : STREAM_STALLED));
        REQUIRE(agent_thread_start(&thread, read_frames, &reader));
        drain_and_close(&stream, &reader, thread);
    }
}

static void a_reader_that_is_gone_ends_the_wait(void)
{
    for (int has_sender = 0; has_sender < 2; has_sender++) {
        struct stream stream;
        struct reader reader;
        open_stream(&stream, &reader, has_sender);
        /* Were the loss not noticed, this would end the wait, with another state. */
        stream.deadline_ns = agent_now() + PATIENCE_MS / 2 * MILLISECOND_NS;
        close(reader.socket);
        write_items(&stream);
        CU_ASSERT(stream.state == STREAM_STALLED);
        stream_close(&stream);
        close(stream.socket);
    }
}

CU_TestInfo stream_tests[] = {
    {"more than the ring holds arrives in order", more_than_the_ring_holds_arrives_in_order},
    {"a late reader ends the wait and gets whole frames",
     a_late_reader_ends_the_wait_and_gets_whole_frames},
    {"a reader that is gone ends the wait", a_reader_that_is_gone_ends_the_wait},
    CU_TEST_INFO_NULL,
};
