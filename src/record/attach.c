#include "record/attach.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/console.h"
#include "record/agent_files.h"
#include "record/diagnostics.h"
#include "record/runtime_kind.h"
#include "record/signals.h"

#define RESULT_SLOT_TAKEN 0x8013136Au
#define RESULT_NOT_STARTED 0x80131371u
#define RESULT_NOT_YET_AVAILABLE 0x8013135Bu
#define RESULT_BACKGROUND_GC_TIMEOUT 0x80131379u
#define RESULT_UNKNOWN_COMMAND 0x80131385u
#define RESULT_NOT_SUPPORTED 0x80131515u
#define RESULT_LIBRARY_NOT_LOADED 0x8007007Eu

#define RETRY_PAUSE (10 * MILLISECOND)
#define SLOT_GRACE (150 * MILLISECOND)
#define START_UP_PATIENCE (5 * SECOND)
#define BACKGROUND_GC_PATIENCE (120 * SECOND)

static bool connect_to_agent(const struct process *process, const struct socket_name *name,
                             int *socket, struct error *error)
{
    *socket = socket_connect(process, name);
    if (*socket >= 0)
        return true;
    if (errno == EXDEV)
        return error_set(error,
                         "cannot enter the network namespace of process %d; run heapdb as root "
                         "with CAP_SYS_ADMIN, or in its container",
                         process->pid);
    return error_set(error, "cannot connect to the agent in process %d: %s; try again",
                     process->pid, errno == EBADE ? "another process answers" : strerror(errno));
}

bool attach_has_resident(const struct process *process)
{
    struct socket_name name;
    return socket_find(process, "@" RENDEZVOUS_RESIDENT, &name);
}

const char *attach_obstacle(const struct process *process)
{
    struct socket_name name;
    struct error ignored;
    if (process->runtime == RUNTIME_NATIVE_AOT)
        return "NativeAOT";
    if (process->runtime == RUNTIME_CORECLR && diagnostics_find(process, &name, &ignored))
        return NULL;
    if (attach_has_resident(process))
        return NULL;
    return process->runtime == RUNTIME_MONO ? "started without --profile=heapdb"
                                            : "diagnostics are off; use collect --no-agent";
}

bool attach_resident(const struct process *process, int *socket, struct error *error)
{
    struct socket_name name;
    if (socket_find(process, "@" RENDEZVOUS_RESIDENT, &name))
        return connect_to_agent(process, &name, socket, error);
    char agent[PATH_MAX];
    if (!agent_locate(AGENT_FOR_MONO, process->is_musl, agent, error))
        return false;
    return error_set(error,
                     "process %d runs Mono without the agent; start it with `LD_LIBRARY_PATH=%.*s "
                     "mono --profile=heapdb`, or under `heapdb record --`",
                     process->pid, (int)(basename(agent) - agent - 1), agent);
}

/* One attach, by the first way of naming the library that the process can load. */
static bool request_attach(const struct attach_request *request, const struct socket_name *name,
                           uint32_t *result, struct error *error)
{
    struct process process = *request->process;
    struct socket_name diagnostics;
    if (!diagnostics_find(&process, &diagnostics, error))
        return false;
    struct delivery delivery = {
        .process = &process, .agent_dir = request->agent_dir, .temporary_file = diagnostics.text};
    process.loaded_agent[0] = '\0';
    runtime_kind_detect(&process);
    bool ok;
    do {
        ok = delivery_next(&delivery, error) &&
             diagnostics_attach(&process, &diagnostics, request->role, delivery.path,
                                name->text + 1, result, error);
    } while (ok && *result == RESULT_LIBRARY_NOT_LOADED);
    delivery_end(&delivery, ok && (*result == 0 || *result == RESULT_SLOT_TAKEN ||
                                   *result == RENDEZVOUS_ATTACH_AGAIN));
    return ok;
}

/* Returns when no agent of ours holds the main slot, or at the deadline. */
static bool wait_for_our_agent(const struct process *process, int64_t deadline, bool *was_ours,
                               struct error *error)
{
    struct socket_name name;
    int64_t tell_at = clock_after(2 * SECOND);
    for (*was_ours = false; socket_find(process, "@" RENDEZVOUS_MAIN, &name);) {
        *was_ours = true;
        if (clock_now() >= deadline)
            break;
        if (clock_now() >= tell_at) {
            console_note("waiting for another heapdb to finish with process %d", process->pid);
            tell_at = NEVER;
        }
        if (!signals_sleep(RETRY_PAUSE, error))
            return false;
    }
    return true;
}

static bool explain_refusal(const struct attach_request *request, uint32_t result,
                            struct error *error)
{
    pid_t pid = request->process->pid;
    switch (result) {
    case RESULT_SLOT_TAKEN:
        return error_set(
            error, "process %d has no room for another profiler; end other recordings of it", pid);
    case RESULT_NOT_STARTED:
    case RESULT_NOT_YET_AVAILABLE:
        return error_set(error,
                         "the runtime of process %d is not running: it is held at start-up, or "
                         "ending; try again once it runs",
                         pid);
    case RESULT_BACKGROUND_GC_TIMEOUT:
    case RENDEZVOUS_ATTACH_AGAIN:
        return error_set(
            error, "a background collection in process %d did not end in time; try again", pid);
    case RENDEZVOUS_UNKNOWN_RUNTIME:
        return error_set(error,
                         "process %d runs a .NET that this heapdb does not know well enough to be "
                         "safe in; use a newer heapdb, or import a dump of dotnet-gcdump",
                         pid);
    case RESULT_UNKNOWN_COMMAND:
    case RESULT_NOT_SUPPORTED:
        return error_set(error,
                         "the runtime of process %d does not accept profilers; enable diagnostics, "
                         "and use .NET 6 or later",
                         pid);
    default:
        return error_set(error,
                         "process %d refused the agent (error 0x%08X); heapdb needs .NET 6 or "
                         "later, with profiling allowed",
                         pid, result);
    }
}

/* For how long a refusal is answered by asking again. */
static int64_t patience_after(uint32_t result)
{
    if (result == RESULT_NOT_STARTED || result == RESULT_NOT_YET_AVAILABLE)
        return START_UP_PATIENCE;
    return result == RENDEZVOUS_ATTACH_AGAIN ? BACKGROUND_GC_PATIENCE : 0;
}

static bool attach_patiently(const struct attach_request *request, const struct socket_name *name,
                             enum attach_outcome *outcome, struct error *error)
{
    int64_t deadline = clock_after(request->patience_ns), grace_end = NEVER;
    int64_t start = clock_now();
    for (;;) {
        uint32_t result;
        bool was_ours;
        if (!request_attach(request, name, &result, error))
            return false;
        *outcome = ATTACHED;
        if (result == 0)
            return true;
        if (result == RESULT_SLOT_TAKEN && request->role != ROLE_GUEST) {
            if (!wait_for_our_agent(request->process, deadline, &was_ours, error))
                return false;
            /* Our agent's socket goes a moment before the runtime frees the slot. */
            if (was_ours || grace_end == NEVER)
                grace_end = clock_after(SLOT_GRACE);
            *outcome = was_ours ? SLOT_HAS_HEAPDB : SLOT_HAS_PROFILER;
            if (clock_now() >= (was_ours ? deadline : grace_end))
                return true;
            if (was_ours) {
                start = clock_now();
                continue;
            }
        } else if (clock_now() - start >= patience_after(result)) {
            return explain_refusal(request, result, error);
        }
        if (!signals_sleep(2 * RETRY_PAUSE, error))
            return false;
    }
}

bool attach_agent(const struct attach_request *request, enum attach_outcome *outcome, int *socket,
                  struct error *error)
{
    struct socket_name name;
    *socket = -1;
    if (!socket_name_random(request->role == ROLE_GUEST ? RENDEZVOUS_GUEST : RENDEZVOUS_MAIN, &name,
                            error) ||
        !attach_patiently(request, &name, outcome, error))
        return false;
    return *outcome != ATTACHED || request->role == ROLE_FENCE ||
           connect_to_agent(request->process, &name, socket, error);
}
