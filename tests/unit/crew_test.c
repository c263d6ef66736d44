#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/call_methods.h"
#include "agent/channel.h"
#include "agent/crew.h"
#include "agent/stream.h"
#include "suite.h"

enum { HELPERS = WIRE_MAX_FULL_WALKERS - 1, WRITERS = HELPERS + 1, PATIENCE_MS = 60000 };

/* --- Errands --- */

enum { ERRANDS = 20 };

/* Only `finished_count` is atomic, so that ThreadSanitizer checks each hand-over. */
struct errands {
    struct crew crew;
    pthread_t lead;
    uint32_t limit, questions[HELPERS], answers[HELPERS], granted[HELPERS];
    uint32_t run_count;
    bool was_wrong[HELPERS];
    _Atomic uint32_t finished_count;
};

static void answer(void *context, uint32_t helper)
{
    struct errands *errands = context;
    errands->answers[helper] = 2 * errands->questions[helper];
    errands->was_wrong[helper] |= !pthread_equal(pthread_self(), errands->lead);
    errands->run_count++;
}

static void ask_until_refused(void *context, uint32_t helper)
{
    struct errands *errands = context;
    while (errands->granted[helper] < errands->limit) {
        uint32_t question = ++errands->questions[helper];
        if (!crew_ask(&errands->crew, helper))
            break;
        errands->was_wrong[helper] |= errands->answers[helper] != 2 * question;
        errands->granted[helper]++;
    }
    errands->finished_count++;
}

static void begin_errands(struct errands *errands, uint32_t limit)
{
    *errands = (struct errands){.lead = pthread_self(), .limit = limit};
    crew_start(&errands->crew, HELPERS);
    REQUIRE(errands->crew.helper_count == HELPERS);
    crew_call(&errands->crew, (struct crew_job){errands, ask_until_refused, answer});
}

static void end_errands(struct errands *errands)
{
    crew_recall(&errands->crew);
    uint32_t granted = 0, finished_count = errands->finished_count;
    for (size_t i = 0; i < HELPERS; i++) {
        CU_ASSERT(!errands->was_wrong[i]);
        granted += errands->granted[i];
    }
    CU_ASSERT(granted == errands->run_count && !errands->crew.askers);
    crew_dismiss(&errands->crew);
    CU_ASSERT(errands->finished_count == finished_count);
}

static void the_lead_runs_each_errand_once(void)
{
    struct errands errands;
    begin_errands(&errands, ERRANDS);
    for (; errands.finished_count < HELPERS; sched_yield())
        crew_serve(&errands.crew);
    end_errands(&errands);
    CU_ASSERT(errands.run_count == HELPERS * ERRANDS);
}

static void a_recall_at_any_moment_ends_all_work(void)
{
    for (uint32_t served = 0; served < ERRANDS; served++) {
        struct errands errands;
        begin_errands(&errands, UINT32_MAX);
        for (; errands.run_count < served; sched_yield())
            crew_serve(&errands.crew);
        end_errands(&errands);
    }
    struct crew never_called = {0};
    crew_start(&never_called, UINT32_MAX);
    CU_ASSERT(never_called.helper_count == CREW_MAX_HELPERS);
    crew_dismiss(&never_called);
}

/* --- One socket --- */

enum { ITEM_SIZE = 1000, ITEM_COUNT = STREAM_BLOCK_COUNT * STREAM_BLOCK_SIZE / ITEM_SIZE };

/* Each writer's frames have its number for a type, and each item starts with its own. */
struct sharing {
    struct crew crew;
    struct stream streams[WRITERS];
    _Atomic uint32_t begun_count;
    int reader_socket;
    uint32_t read_counts[WRITERS];
    bool is_garbled;
};

static void *read_frames(void *argument)
{
    static uint8_t payload[STREAM_BLOCK_SIZE];
    struct sharing *sharing = argument;
    struct wire_header header;
    while (!sharing->is_garbled &&
           channel_receive(sharing->reader_socket, &header, sizeof header, PATIENCE_MS)) {
        sharing->is_garbled =
            header.type >= WRITERS || header.size > sizeof payload ||
            !channel_receive(sharing->reader_socket, payload, header.size, PATIENCE_MS);
        for (size_t at = 0; !sharing->is_garbled && at < header.size; at += ITEM_SIZE) {
            uint32_t expected = sharing->read_counts[header.type]++;
            sharing->is_garbled = memcmp(payload + at, &expected, sizeof expected) != 0;
        }
    }
    return NULL;
}

static void write_items(void *context, uint32_t writer)
{
    struct sharing *sharing = context;
    struct stream *stream = &sharing->streams[writer];
    sharing->begun_count++;
    for (uint32_t number = 0; number < ITEM_COUNT; number++) {
        stream_reserve(stream, writer, ITEM_SIZE);
        memcpy(stream->at, &number, sizeof number);
        stream->at += ITEM_SIZE;
    }
}

/* The socket holds less than a block, so that blocks go in parts. */
static void open_sharing(struct sharing *sharing, int stall_ms)
{
    int ends[2], room = STREAM_BLOCK_SIZE / 3;
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    REQUIRE(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof room) == 0);
    *sharing = (struct sharing){.reader_socket = ends[1]};
    struct stream *lead = &sharing->streams[HELPERS];
    REQUIRE(stream_open(lead, ends[0], STREAM_BLOCK_COUNT));
    lead->stall_ms = stall_ms;
    for (size_t i = 0; i < HELPERS; i++)
        stream_lend(lead, &sharing->streams[i], STREAM_BLOCK_COUNT / WRITERS);
}

static void write_side_by_side(struct sharing *sharing, enum stream_state outcome)
{
    crew_start(&sharing->crew, HELPERS);
    REQUIRE(sharing->crew.helper_count == HELPERS);
    crew_call(&sharing->crew, (struct crew_job){.context = sharing, .work = write_items});
    write_items(sharing, HELPERS);
    while (sharing->begun_count < WRITERS)
        sched_yield();
    crew_recall(&sharing->crew);
    for (size_t i = 0; i < WRITERS; i++)
        CU_ASSERT(sharing->streams[i].state == outcome);
    crew_dismiss(&sharing->crew);
}

static void close_sharing(struct sharing *sharing, bool keep, pthread_t reader)
{
    struct stream *lead = &sharing->streams[HELPERS];
    for (size_t i = 0; i < HELPERS; i++)
        CU_ASSERT(stream_take_back(lead, &sharing->streams[i], keep, PATIENCE_MS));
    CU_ASSERT(stream_drain(lead, keep, PATIENCE_MS));
    for (size_t i = 0; i < WRITERS; i++)
        stream_close(&sharing->streams[i]);
    close(lead->socket);
    agent_thread_join(reader);
    close(sharing->reader_socket);
    CU_ASSERT(!sharing->is_garbled);
}

static void streams_that_share_a_socket_arrive_whole(void)
{
    struct sharing sharing;
    pthread_t reader;
    open_sharing(&sharing, PATIENCE_MS);
    REQUIRE(agent_thread_start(&reader, read_frames, &sharing));
    write_side_by_side(&sharing, STREAM_OK);
    close_sharing(&sharing, true, reader);
    for (size_t i = 0; i < WRITERS; i++)
        CU_ASSERT(sharing.read_counts[i] == ITEM_COUNT);
}

static void a_late_reader_holds_up_no_writer_and_gets_whole_frames(void)
{
    for (int has_deadline = 0; has_deadline < 2; has_deadline++) {
        struct sharing sharing;
        pthread_t reader;
        open_sharing(&sharing, has_deadline ? PATIENCE_MS : 30);
        for (size_t i = 0; has_deadline && i < WRITERS; i++)
            sharing.streams[i].deadline_ns = agent_now() + 30 * MILLISECOND_NS;
        write_side_by_side(&sharing, has_deadline ? STREAM_PAST_DEADLINE : STREAM_STALLED);
        REQUIRE(agent_thread_start(&reader, read_frames, &sharing));
        close_sharing(&sharing, false, reader);
    }
}

static void a_reader_that_is_gone_holds_up_no_writer(void)
{
    struct sharing sharing;
    struct stream *lead = &sharing.streams[HELPERS];
    open_sharing(&sharing, PATIENCE_MS);
    /* Were the loss not noticed, this would end the wait, with another state. */
    for (size_t i = 0; i < WRITERS; i++)
        sharing.streams[i].deadline_ns = agent_now() + PATIENCE_MS / 2 * MILLISECOND_NS;
    close(sharing.reader_socket);
    write_side_by_side(&sharing, STREAM_STALLED);
    for (size_t i = 0; i < HELPERS; i++)
        CU_ASSERT(!stream_take_back(lead, &sharing.streams[i], true, PATIENCE_MS));
    stream_close(lead);
    close(lead->socket);
}

/* --- One table of methods --- */

enum { METHODS = UINT16_MAX / WRITERS };

struct numbering {
    struct crew crew;
    struct call_methods methods;
    _Atomic uint16_t slots[CALL_SLOT_COUNT];
    _Atomic uint32_t begun_count;
    uint16_t numbers[WRITERS][METHODS];
};

static void number_methods(void *context, uint32_t writer)
{
    struct numbering *numbering = context;
    for (numbering->begun_count++; numbering->begun_count < WRITERS;)
        sched_yield();
    for (uintptr_t i = 0; i < METHODS; i++)
        numbering->numbers[writer][i] =
            call_methods_number(&numbering->methods, numbering->slots, 8 * (i + 1));
}

static void all_walkers_give_a_method_one_number(void)
{
    static struct numbering numbering;
    crew_start(&numbering.crew, HELPERS);
    REQUIRE(numbering.crew.helper_count == HELPERS);
    crew_call(&numbering.crew, (struct crew_job){.context = &numbering, .work = number_methods});
    number_methods(&numbering, HELPERS);
    crew_recall(&numbering.crew);
    crew_dismiss(&numbering.crew);

    const struct call_methods *methods = &numbering.methods;
    uint32_t right_count = 0, used_count = 0;
    for (size_t i = 0; i < METHODS; i++)
        for (size_t writer = 0; writer < WRITERS; writer++)
            right_count += methods->keys[numbering.numbers[writer][i]] == 8 * (i + 1);
    for (uint32_t number = 1; number <= methods->count; number++)
        used_count += methods->keys[number] != 0;
    CU_ASSERT(right_count == WRITERS * METHODS && used_count == METHODS);
}

CU_TestInfo crew_tests[] = {
    {"the lead runs each errand once", the_lead_runs_each_errand_once},
    {"a recall at any moment ends all work", a_recall_at_any_moment_ends_all_work},
    {"streams that share a socket arrive whole", streams_that_share_a_socket_arrive_whole},
    {"a late reader holds up no writer, and gets whole frames",
     a_late_reader_holds_up_no_writer_and_gets_whole_frames},
    {"a reader that is gone holds up no writer", a_reader_that_is_gone_holds_up_no_writer},
    {"all walkers give a method one number", all_walkers_give_a_method_one_number},
    CU_TEST_INFO_NULL,
};
