/* The runtime lists its code only to an EventPipe session that has a stream, which a profiler's has
 * not. So the agent opens one on its own process's diagnostics socket, ends it at once, and reads
 * the rundown from the nettrace stream. */
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/coreclr/tracing/tracing.h"
#include "wire/diagnostics.h"
#include "wire/varint.h"

enum { SET_EVENT_PIPE = 2, COMMAND_STOP = 1, COMMAND_COLLECT2 = 3, FORMAT_NETTRACE = 1 };
enum { TAG_BEGIN_OBJECT = 5 };
enum { RUNDOWN_COMPLETE = 146 };
enum { SEARCHED_DESCRIPTORS = 1024, MAX_BLOCK_SIZE = 1 << 20, MAX_EVENT_KINDS = 256 };
/* The runtime holds the whole rundown before it sends any, and takes only what it needs. */
enum { BUFFER_MEGABYTES = 256 };
enum { RECORDER_PATIENCE_MS = 2000, WATCH_MS = 10 };

struct reader {
    struct tracing *tracing;
    int socket, control;
    atomic_bool is_done, was_cut_off;
    uint64_t position;
    bool is_complete;
    uint32_t event_ids[MAX_EVENT_KINDS]; /* by metadata id; 0 unless of the rundown provider */
    uint8_t block[MAX_BLOCK_SIZE];
};

/* The runtime opens its listener first of all, so it is among the lowest descriptors. */
static int connect_to_runtime(void)
{
    char own[48];
    snprintf(own, sizeof own, "/dotnet-diagnostic-%d-", getpid());
    for (int descriptor = 0; descriptor < SEARCHED_DESCRIPTORS; descriptor++) {
        struct sockaddr_un address = {0};
        socklen_t size = sizeof address - 1;
        if (getsockname(descriptor, (struct sockaddr *)&address, &size) != 0 ||
            address.sun_family != AF_UNIX || !strstr(address.sun_path, own))
            continue;
        int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
            return connection;
        close(connection);
        break;
    }
    return -1;
}

static bool send_command(int socket, uint8_t command, const void *payload, size_t size)
{
    const struct ipc_header header = ipc_header_for(SET_EVENT_PIPE, command, size);
    return socket >= 0 && channel_send(socket, &header, sizeof header, SESSION_PATIENCE_MS) &&
           channel_send(socket, payload, size, SESSION_PATIENCE_MS);
}

/* A session needs a provider. This one does not exist, so only the rundown comes. */
static bool start_session(int socket, uint64_t *session)
{
    const struct __attribute__((packed)) {
        uint32_t buffer_megabytes, format;
        uint8_t wants_rundown;
        uint32_t provider_count;
        uint64_t keywords;
        uint32_t level, name_length;
        uint16_t name[7];
        uint32_t filter_length;
    } request = {BUFFER_MEGABYTES, FORMAT_NETTRACE, true, 1, 0, 1, 7, u"Heapdb", 0};
    struct ipc_header answer;
    return send_command(socket, COMMAND_COLLECT2, &request, sizeof request) &&
           channel_receive(socket, &answer, sizeof answer, SESSION_PATIENCE_MS) &&
           answer.command == 0 &&
           channel_receive(socket, session, sizeof *session, SESSION_PATIENCE_MS);
}

/* Into the start of `block`. */
static bool receive(struct reader *reader, size_t size)
{
    reader->position += size;
    return size <= sizeof reader->block &&
           channel_receive(reader->socket, reader->block, size, SESSION_PATIENCE_MS);
}

static uint32_t block_u32(const struct reader *reader, size_t offset)
{
    return event_u32(&(struct event){.data = reader->block, .size = MAX_BLOCK_SIZE}, offset);
}

struct event_header {
    uint64_t kind, size; /* a field that is left out keeps its value */
};

static bool read_event_header(const uint8_t **at, const uint8_t *end, struct event_header *header)
{
    enum { KIND = 1, SEQUENCE = 2, THREAD = 4, STACK = 8, ACTIVITY = 16, RELATED = 32, SIZE = 128 };
    uint8_t flags = *(*at)++;
    if (flags & KIND && !varint_get(at, end, &header->kind))
        return false;
    /* The last of these is the timestamp. */
    int unused = (flags & SEQUENCE ? 3 : 0) + !!(flags & THREAD) + !!(flags & STACK) + 1;
    for (uint64_t number = 0; unused > 0; unused--)
        if (!varint_get(at, end, &number))
            return false;
    int guids_size = GUID_SIZE * (!!(flags & ACTIVITY) + !!(flags & RELATED));
    if (end - *at < guids_size)
        return false;
    *at += guids_size;
    return (!(flags & SIZE) || varint_get(at, end, &header->size)) &&
           header->size <= (uint64_t)(end - *at);
}

static void learn_event_kind(struct reader *reader, const struct event *metadata)
{
    char memory[64];
    struct text provider = text_begin(memory, sizeof memory);
    uint32_t kind = event_u32(metadata, 0);
    uint32_t id = event_u32(metadata, event_string(metadata, sizeof kind, &provider));
    if (kind < MAX_EVENT_KINDS && strcmp(memory, "Microsoft-Windows-DotNETRuntimeRundown") == 0)
        reader->event_ids[kind] = id;
}

static bool read_events(struct reader *reader, size_t size, bool is_metadata)
{
    enum { HAS_COMPRESSED_HEADERS = 1 << 16 };
    uint32_t header_size_and_flags = block_u32(reader, 0);
    if (!(header_size_and_flags & HAS_COMPRESSED_HEADERS))
        return false;
    const uint8_t *at = reader->block + (header_size_and_flags & UINT16_MAX);
    const uint8_t *end = reader->block + size;
    for (struct event_header header = {0}; at < end; at += header.size) {
        if (!read_event_header(&at, end, &header))
            return false;
        struct event event = {.data = at, .size = header.size};
        if (is_metadata) {
            learn_event_kind(reader, &event);
        } else if (header.kind < MAX_EVENT_KINDS) {
            event.id = reader->event_ids[header.kind];
            reader->is_complete |= event.id == RUNDOWN_COMPLETE;
            tracing_code_on_rundown_event(reader->tracing, &event);
        }
    }
    return true;
}

/* After its first tag: two tags, two versions, its type's name and a tag; its content; a tag. */
static bool read_object(struct reader *reader)
{
    enum { NAME_SIZE_AT = 10, TRACE_SIZE = 48 };
    char type[32] = "";
    if (!receive(reader, NAME_SIZE_AT + sizeof(uint32_t)))
        return false;
    size_t name_size = block_u32(reader, NAME_SIZE_AT);
    if (name_size >= sizeof type || !receive(reader, name_size + 1))
        return false;
    memcpy(type, reader->block, name_size);
    if (strcmp(type, "Trace") == 0)
        return receive(reader, TRACE_SIZE + 1);
    if (!receive(reader, sizeof(uint32_t)))
        return false;
    size_t size = block_u32(reader, 0), padding = -reader->position % 4;
    bool is_metadata = strcmp(type, "MetadataBlock") == 0;
    return receive(reader, padding) && receive(reader, size + 1) &&
           ((!is_metadata && strcmp(type, "EventBlock") != 0) ||
            read_events(reader, size, is_metadata));
}

static void read_stream(struct reader *reader)
{
    static const char signature[] = "Nettrace\x14\0\0\0!FastSerialization.1";
    if (!receive(reader, sizeof signature - 1) ||
        memcmp(reader->block, signature, sizeof signature - 1) != 0)
        return;
    while (receive(reader, 1) && reader->block[0] == TAG_BEGIN_OBJECT && read_object(reader))
        profile_send(reader->tracing->profile);
}

/* The runtime writes the stream under a lock that the program needs, also to exit, and answers on
 * `control` when it is through. So a recorder that keeps us from reading gets only so long. */
static void *watch_recorder(void *argument)
{
    struct reader *reader = argument;
    int waited_ms = 0;
    while (!atomic_load(&reader->is_done) && !channel_wait(reader->control, POLLIN, WATCH_MS)) {
        waited_ms += profile_is_sending(reader->tracing->profile) ? WATCH_MS : 0;
        if (waited_ms >= RECORDER_PATIENCE_MS) {
            atomic_store(&reader->was_cut_off, true);
            shutdown(reader->socket, SHUT_RDWR);
            break;
        }
    }
    return NULL;
}

static void read_watched(struct reader *reader)
{
    pthread_t watcher;
    if (!agent_thread_start(&watcher, watch_recorder, reader))
        return;
    read_stream(reader);
    atomic_store(&reader->is_done, true);
    agent_thread_join(watcher);
}

enum rundown_result tracing_rundown(struct tracing *tracing)
{
    struct reader *reader = agent_map(sizeof *reader);
    if (!reader)
        return RUNDOWN_FAILED;
    reader->tracing = tracing;
    reader->socket = connect_to_runtime();
    uint64_t session = 0;
    int control = start_session(reader->socket, &session) ? connect_to_runtime() : -1;
    reader->control = control;
    /* The answer to this comes only when the stream has been read. */
    if (send_command(control, COMMAND_STOP, &session, sizeof session))
        read_watched(reader);
    if (reader->socket >= 0)
        close(reader->socket);
    if (control >= 0) {
        channel_receive(control, reader->block, sizeof(struct ipc_header) + sizeof session,
                        SESSION_PATIENCE_MS);
        close(control);
    }
    enum rundown_result result = reader->is_complete                 ? RUNDOWN_WHOLE
                                 : atomic_load(&reader->was_cut_off) ? RUNDOWN_CUT_OFF
                                                                     : RUNDOWN_FAILED;
    agent_unmap(reader, sizeof *reader);
    return result;
}
