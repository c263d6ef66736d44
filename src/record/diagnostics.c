#include "record/diagnostics.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/proc_files.h"
#include "record/signals.h"
#include "wire/diagnostics.h"

enum {
    COMMAND_SET_PROFILER = 3,
    COMMAND_ATTACH = 1,
    /* The runtime first waits this long for a background collection to end. */
    ATTACH_TIMEOUT_MS = 120000,
    ANSWER_MARGIN_MS = 10000,
};

#define OR_WITHOUT_AGENT ", or on .NET 8 and later use `heapdb collect --no-agent`"

struct request {
    uint8_t bytes[PATH_MAX * 2 + 256];
    size_t size;
};

bool diagnostics_are_disabled(const struct process *process, struct runtime_variable *cause)
{
    static const char *const switches[] = {"EnableDiagnostics", "EnableDiagnostics_IPC",
                                           "EnableDiagnostics_Profiler"};
    enum { FIRST_VERSION_WITH_ALL_SWITCHES = 8 };
    long version = strtol(process->runtime_version, NULL, 10);
    size_t count = version && version < FIRST_VERSION_WITH_ALL_SWITCHES ? 1 : COUNT_OF(switches);
    for (size_t i = 0; i < count; i++)
        if (runtime_variable_read(process, switches[i], cause) && cause->number == 0)
            return true;
    return false;
}

/* For kernels and sandboxes that do not list sockets: where the runtime is documented to put it. */
static bool find_by_convention(const struct process *process, struct socket_name *socket)
{
    char *folder = process_variable(process, "TMPDIR");
    snprintf(socket->text, sizeof socket->text, "%s/dotnet-diagnostic-%d-%" PRIu64 "-socket",
             folder && folder[0] ? folder : "/tmp", process->inner_pid, process->start_ticks);
    free(folder);
    int fd = proc_open_as_seen_by(process->pid, socket->text, O_PATH);
    if (fd >= 0)
        close(fd);
    return fd >= 0;
}

bool diagnostics_find(const struct process *process, struct socket_name *socket,
                      struct error *error)
{
    struct runtime_variable cause;
    if (diagnostics_are_disabled(process, &cause))
        return error_set(error,
                         "diagnostics are disabled in process %d by %s=0; restart it without "
                         "that" OR_WITHOUT_AGENT,
                         process->pid, cause.name);
    char part[48];
    snprintf(part, sizeof part, "dotnet-diagnostic-%d-", process->inner_pid);
    return socket_find(process, part, socket) || find_by_convention(process, socket) ||
           error_set(error,
                     "process %d has no diagnostics socket; restart it with diagnostics enabled "
                     "and a short, writable TMPDIR" OR_WITHOUT_AGENT,
                     process->pid);
}

static void put(struct request *request, const void *data, size_t size)
{
    memcpy(request->bytes + request->size, data, size);
    request->size += size;
}

static void put_unit(struct request *request, uint32_t unit)
{
    put(request, &(uint16_t){(uint16_t)unit}, sizeof(uint16_t));
}

/* A count of code units, then UTF-16 with its NUL. A path that is not UTF-8 will not be found. */
static void put_path(struct request *request, const char *path)
{
    size_t count_at = request->size;
    request->size += sizeof(uint32_t);
    for (const uint8_t *at = (const uint8_t *)path; *at;) {
        int following = (*at >= 0xC0) + (*at >= 0xE0) + (*at >= 0xF0);
        uint32_t point = *at++ & (following ? 0x3Fu >> following : 0xFFu);
        for (; following > 0 && (*at & 0xC0) == 0x80; following--)
            point = point << 6 | (*at++ & 0x3Fu);
        if (point >= 0x10000)
            put_unit(request, 0xD800 + ((point - 0x10000) >> 10));
        put_unit(request, point >= 0x10000 ? 0xDC00 + (point & 0x3FF) : point);
    }
    put_unit(request, 0);
    uint32_t count = (uint32_t)((request->size - count_at - sizeof count) / sizeof(uint16_t));
    memcpy(request->bytes + count_at, &count, sizeof count);
}

static void build_request(struct request *request, enum agent_role role, const char *library,
                          const char *client_data)
{
    const uint8_t class_id[] = CLSID_BYTES(role);
    uint32_t timeout = ATTACH_TIMEOUT_MS, data_size = (uint32_t)strlen(client_data) + 1;
    request->size = sizeof(struct ipc_header);
    put(request, &timeout, sizeof timeout);
    put(request, class_id, sizeof class_id);
    put_path(request, library);
    put(request, &data_size, sizeof data_size);
    put(request, client_data, data_size);
    struct ipc_header header =
        ipc_header_for(COMMAND_SET_PROFILER, COMMAND_ATTACH, request->size - sizeof header);
    memcpy(request->bytes, &header, sizeof header);
}

/* Success and failure are both a header and an HRESULT. */
static bool receive_result(const struct process *process, int fd, uint32_t *result,
                           struct error *error)
{
    uint8_t answer[sizeof(struct ipc_header) + sizeof *result];
    int64_t deadline = clock_after((ATTACH_TIMEOUT_MS + ANSWER_MARGIN_MS) * MILLISECOND);
    for (size_t filled = 0; filled < sizeof answer;) {
        signals_wait(&fd, 1, deadline);
        ssize_t got = recv(fd, answer + filled, sizeof answer - filled, MSG_DONTWAIT);
        if (got > 0)
            filled += (size_t)got;
        else if (got == 0 || errno != EAGAIN)
            return error_set(error, "process %d closed its diagnostics socket; it may be ending",
                             process->pid);
        else if (!signals_check(error))
            return false;
        else if (clock_now() >= deadline)
            return error_set(error,
                             "process %d does not answer on its diagnostics socket; it may be "
                             "frozen, or writing a dump",
                             process->pid);
    }
    memcpy(result, answer + sizeof(struct ipc_header), sizeof *result);
    return true;
}

static bool fail_to_connect(const struct process *process, const struct socket_name *socket,
                            struct error *error)
{
    if (errno == ENOENT)
        return error_set(error,
                         "the diagnostics socket of process %d was deleted (%s); restart it with a "
                         "TMPDIR that nothing cleans" OR_WITHOUT_AGENT,
                         process->pid, socket->text);
    if (errno == EBADE)
        return error_set(error,
                         "another process answers on the diagnostics socket of process %d (%s); "
                         "restart it with a private TMPDIR",
                         process->pid, socket->text);
    return error_set(error,
                     "cannot connect to the diagnostics socket of process %d: %s; run heapdb as "
                     "its user or as root",
                     process->pid, strerror(errno));
}

bool diagnostics_attach(const struct process *process, const struct socket_name *socket,
                        enum agent_role role, const char *library, const char *client_data,
                        uint32_t *result, struct error *error)
{
    struct request request;
    build_request(&request, role, library, client_data);
    int fd = socket_connect(process, socket);
    if (fd < 0)
        return fail_to_connect(process, socket, error);
    send(fd, request.bytes, request.size, MSG_NOSIGNAL);
    bool ok = receive_result(process, fd, result, error);
    close(fd);
    return ok;
}
