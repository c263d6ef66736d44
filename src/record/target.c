#include "record/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/console.h"
#include "base/memory_limit.h"
#include "base/text.h"
#include "base/units.h"
#include "record/attach.h"
#include "record/diagnostics.h"
#include "record/walker_count.h"
#include "wire/malloc.h"

#define HELLO_PATIENCE (15 * SECOND)
#define SLOT_PATIENCE (10 * SECOND)

enum notice {
    SAID_NO_ROOM_TO_FORK = 1 << 0,
    SAID_NEXT_GC = 1 << 1,
    SAID_FORCED_GC = 1 << 2,
    SAID_NURSERY_GC = 1 << 3,
    SAID_NO_LIVE_SAMPLES = 1 << 4,
    SAID_NO_ROOM_FOR_MALLOC = 1 << 5,
    SAID_NO_TIME_FOR_MALLOC = 1 << 6,
    SAID_MALLOC_NOTE = 1 << 7,
};

static bool is_first(struct target *target, enum notice notice)
{
    bool is_new = !(target->things_said & notice);
    target->things_said |= notice;
    return is_new;
}

/* Improves on `error` if some process has nearly that name. */
static bool suggest_name(const char *name, struct error *error)
{
    struct process *processes;
    size_t count;
    struct error ignored;
    if (!process_list(&processes, &count, &ignored))
        return false;
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < count; i++)
        suggestion_offer(&suggestion, processes[i].name);
    if (suggestion.best)
        error_format(error, EXIT_FAILED, "no .NET process is named %s; did you mean %s?", name,
                     suggestion.best);
    free(processes);
    return false;
}

bool target_identify(const struct capture_options *options, struct process *process,
                     struct error *error)
{
    bool is_found = true;
    return (options->name ? process_find(options->name, process, &is_found, error)
                          : process_inspect(options->pid, process, error)) &&
           (is_found || suggest_name(options->name, error));
}

bool target_find(const struct capture_options *options, struct process *process,
                 struct error *error)
{
    return target_identify(options, process, error) && process_check_recordable(process, error);
}

/* `*session` stays NULL for a fence, and when the main slot is taken. */
static bool attach(struct target *target, enum agent_role role, int64_t patience_ns,
                   enum attach_outcome *outcome, struct session **session, struct error *error)
{
    struct attach_request request = {.process = &target->process,
                                     .agent_dir = target->options->agent_dir,
                                     .role = role,
                                     .patience_ns = patience_ns};
    int socket;
    /* No waiting with the file locked. */
    if (!output_commit(target->output, error) || !attach_agent(&request, outcome, &socket, error))
        return false;
    if (socket < 0)
        return true;
    departure_note_agent(&target->departure, role, socket);
    return session_open(socket, &target->process, target->output, clock_after(HELLO_PATIENCE),
                        session, error);
}

static bool hang_up(struct target *target, struct session *session, bool ok, struct error *error)
{
    departure_note_session(&target->departure, session);
    return session_close(session, ok, error);
}

bool target_disconnect(struct target *target, bool ok, struct error *error)
{
    ok = hang_up(target, target->session, ok, error);
    target->session = NULL;
    return ok;
}

static bool fence(struct target *target, struct error *error)
{
    enum attach_outcome outcome;
    struct session *none;
    struct error ignored; /* a guest works without it */
    return !(target->session->intake.hello_flags & HELLO_WANTS_FENCE) ||
           !attach(target, ROLE_FENCE, SLOT_PATIENCE, &outcome, &none, &ignored) ||
           outcome != ATTACHED || session_tell(target->session, WIRE_FENCED, error);
}

bool target_adopt(struct target *target, int socket, struct error *error)
{
    return session_open(socket, &target->process, target->output, clock_after(HELLO_PATIENCE),
                        &target->session, error) &&
           fence(target, error);
}

bool target_connect(struct target *target, struct error *error)
{
    int socket;
    enum attach_outcome outcome;
    if (target->process.runtime == RUNTIME_MONO || attach_has_resident(&target->process))
        return attach_resident(&target->process, &socket, error) &&
               target_adopt(target, socket, error);
    return attach(target, ROLE_GUEST, 0, &outcome, &target->session, error) && fence(target, error);
}

static bool may_be_waiting(const struct process *process)
{
    char *options = process_variable(process, RENDEZVOUS_OPTIONS_VARIABLE);
    bool waits = options && strstr(options, "wait");
    free(options);
    return waits;
}

bool target_connect_for_one(struct target *target, struct error *error)
{
    const struct process *process = &target->process;
    if (process->runtime == RUNTIME_MONO)
        return target_connect(target, error);
    if (!process->loaded_agent[0] || !attach_has_resident(process))
        return true;
    struct runtime_variable cause;
    if (diagnostics_are_disabled(process, &cause))
        return target_connect(target, error);
    /* An agent that does not answer serves someone else, so its program is not waiting. */
    int socket;
    struct error ignored;
    if (may_be_waiting(process) && attach_resident(process, &socket, &ignored) &&
        session_open(socket, process, target->output, clock_after(2 * SECOND), &target->session,
                     &ignored) &&
        !(target->session->intake.hello_flags & HELLO_WAITING))
        target_disconnect(target, true, &ignored);
    return true;
}

/* For every snapshot, as the agent also forks unasked. Returns the limit that WIRE_TAKE passes on.
 */
static uint64_t check_room_to_fork(struct target *target, const struct session *session,
                                   struct take *take)
{
    struct fork_room room = memory_room_to_fork(target->process.pid, &session->intake.group, 0);
    take->flags |= room.dies_as_one ? TAKE_DIES_AS_ONE : 0;
    if (room.most_anonymous_bytes || !(take->flags & TAKE_FORK))
        return (uint64_t)room.most_anonymous_bytes;
    take->flags &= ~(uint32_t)TAKE_FORK;
    if (is_first(target, SAID_NO_ROOM_TO_FORK))
        console_note("no room to fork: %s could take %s, and the memory limit leaves %s; using the "
                     "plain walk",
                     room.dies_as_one ? "under memory.oom.group, copied and new pages"
                                      : "copied pages",
                     units_size(room.needed_bytes).text, units_size(room.free_bytes).text);
    return 0;
}

static void leave_out_malloc(struct session *session, struct take *take, const char *reason)
{
    take->flags &= ~(uint32_t)TAKE_NATIVE;
    struct process_figures *figures = &session->intake.memory.figures;
    snprintf(figures->malloc_note, sizeof figures->malloc_note, WIRE_NOTE_NOT_WALKED "%s", reason);
}

/* As `check_room_to_fork`, for the walk of malloc's heap, which is left out where it returns 0. */
static uint64_t check_room_for_malloc(struct target *target, struct session *session,
                                      struct take *take)
{
    pid_t pid = target->process.pid;
    int64_t anonymous = memory_status(pid, "RssAnon:"), limit_ns = target->options->max_pause_ns;
    /* Nothing can cut a fork short. */
    if (limit_ns && anonymous / FORK_BYTES_PER_NS > limit_ns && !(take->flags & TAKE_FORK)) {
        leave_out_malloc(session, take, "the fork would pass the pause limit");
        if (is_first(target, SAID_NO_TIME_FOR_MALLOC))
            console_note("a fork would pause the process for about %s, so malloc's heap is not "
                         "walked; raise --max-pause",
                         units_duration(anonymous / FORK_BYTES_PER_NS).text);
        return 0;
    }
    uint64_t workspace = malloc_workspace_size(anonymous > 0 ? (uint64_t)anonymous : 0);
    struct fork_room room = memory_room_to_fork(pid, &session->intake.group, (int64_t)workspace);
    if (room.most_anonymous_bytes) {
        /* That child may as well walk the objects, which shortens the pause. */
        take->flags |= target->process.runtime == RUNTIME_CORECLR ? TAKE_FORK : 0;
        take->flags |= room.dies_as_one ? TAKE_DIES_AS_ONE : 0;
        return (uint64_t)room.most_anonymous_bytes;
    }
    leave_out_malloc(session, take, WIRE_NOTE_NO_ROOM_TO_FORK);
    if (is_first(target, SAID_NO_ROOM_FOR_MALLOC))
        console_note("no room to fork: a walk of malloc's heap could take %s, and the memory limit "
                     "leaves %s; going on without it",
                     units_size(room.needed_bytes).text, units_size(room.free_bytes).text);
    return 0;
}

static void say_method(struct target *target, const struct take *take)
{
    const char *method = take->snapshot.method;
    if (strcmp(method, "forced-gc") == 0 && !(take->flags & TAKE_GC) &&
        is_first(target, SAID_FORCED_GC))
        console_note("the snapshot was taken during one forced GC, as there was no safe way to "
                     "walk this heap without one");
    if (strcmp(method, "nursery-gc") == 0 && is_first(target, SAID_NURSERY_GC))
        console_note("the snapshot cost one nursery GC, as this build of Mono cannot be stopped "
                     "without one");
}

static void say_if_unfollowed(struct target *target, const struct intake *intake)
{
    const struct snapshot *snapshot = &intake->snapshot;
    if (intake->has_snapshot && snapshot->is_full && snapshot->live_sample_count == UNMEASURED &&
        profile_sink_sample_key(intake->sample_source) && is_first(target, SAID_NO_LIVE_SAMPLES))
        console_note("the snapshot cannot tell where its objects were allocated: %s",
                     strstr(snapshot->note, WIRE_NOTE_HANDLES_WATCHED)
                         ? WIRE_NOTE_HANDLES_WATCHED
                         : "that takes .NET 8 to 11, or Mono");
}

static void note_outcome(struct target *target, const struct intake *intake, struct take *take)
{
    pid_t pid = target->process.pid;
    bool has_result = take->flags & TAKE_ESTIMATE ? intake->has_estimate : intake->has_snapshot;
    if (has_result) {
        take->answer = ANSWER_DONE;
        take->snapshot = intake->snapshot;
        take->estimate = intake->estimate;
        say_method(target, take);
        say_if_unfollowed(target, intake);
        if (intake->malloc_note[0] && is_first(target, SAID_MALLOC_NOTE))
            console_note("%s", intake->malloc_note);
    } else if (take->answer == ANSWER_FAILED) {
        take->failure = intake->failure;
        error_format(&take->why_not, EXIT_FAILED, "%s", intake->failure_text);
    } else if (take->answer == ANSWER_NONE) {
        error_format(&take->why_not, EXIT_FAILED, "interrupted; the snapshot was not stored");
    } else if (take->answer == ANSWER_DONE) {
        take->answer = ANSWER_FAILED;
        link_malformed("answer", &take->why_not);
    } else {
        error_format(&take->why_not, EXIT_FAILED,
                     "process %d ended or hung up during the snapshot; nothing of it was stored",
                     pid);
    }
}

static bool take_in(struct target *target, struct session *session, struct take *take,
                    struct error *error)
{
    const struct capture_options *options = target->options;
    bool waits = take->flags & TAKE_NEXT_GC;
    uint64_t most_memory_to_fork =
        take->flags & TAKE_NATIVE ? check_room_for_malloc(target, session, take) : 0;
    if (!most_memory_to_fork)
        most_memory_to_fork = check_room_to_fork(target, session, take);
    session->intake.malloc_note[0] = '\0';
    session->intake.sample_source = target->session ? target->session->intake.profile : NULL;
    bool is_full = take->flags & (TAKE_FULL | TAKE_NEXT_GC | TAKE_STRINGS);
    uint64_t walker_count = walker_count_for(target->process.pid, &session->intake.group, is_full);
    /* In the pause, the spool's page faults would take a core from the walkers. */
    if (is_full && walker_count > 1 && !(take->flags & (TAKE_ESTIMATE | TAKE_FORK)))
        spool_prefault(link_spool(session->link));
    const uint64_t numbers[] = {take->flags,
                                (uint64_t)options->max_pause_ns,
                                (uint64_t)options->next_gc_wait_ns,
                                most_memory_to_fork,
                                profile_sink_sample_key(session->intake.sample_source),
                                walker_count};
    struct patience patience = {.deadline_ns = waits ? take->deadline_ns : NEVER,
                                .heeds_signals = true,
                                .heeds_program = waits};
    if (waits && !(take->flags & TAKE_ESTIMATE) && is_first(target, SAID_NEXT_GC))
        console_note("waiting up to %s for the program's next collection%s",
                     units_duration(options->next_gc_wait_ns).text,
                     target->process.runtime == RUNTIME_CORECLR ? "; background GC is off meanwhile"
                                                                : "");
    session->intake.tags = take->tags;
    session->intake.has_snapshot = session->intake.has_estimate = false;
    if (!session_ask(session, WIRE_TAKE, numbers, COUNT_OF(numbers), patience, &take->answer,
                     error))
        return false;
    note_outcome(target, &session->intake, take);
    return true;
}

static bool refuse_without_slot(const struct target *target, enum attach_outcome outcome,
                                struct take *take)
{
    take->answer = ANSWER_FAILED;
    take->failure = outcome == SLOT_HAS_HEAPDB ? FAILURE_BUSY : FAILURE_NEEDS_MAIN_SLOT;
    error_format(&take->why_not, EXIT_FAILED,
                 "--next-gc needs the main profiler slot of process %d, which another %s holds; "
                 "use --full or --gc instead",
                 target->process.pid, outcome == SLOT_HAS_HEAPDB ? "heapdb" : "profiler");
    return true;
}

/* In a short session of its own, which holds the main slot if that can be had. */
static bool take_attached(struct target *target, struct take *take, struct error *error)
{
    struct session *brief = NULL;
    enum attach_outcome outcome;
    bool needs_slot = take->flags & TAKE_NEXT_GC;
    int64_t patience = needs_slot && !target->session ? target->options->next_gc_wait_ns : 0;
    if (!attach(target, ROLE_MAIN, patience > SLOT_PATIENCE ? patience : SLOT_PATIENCE, &outcome,
                &brief, target->session ? &take->why_not : error)) {
        take->answer = ANSWER_FAILED;
        return target->session && (needs_slot || take_in(target, target->session, take, error));
    }
    if (!brief && needs_slot)
        return refuse_without_slot(target, outcome, take);
    if (!brief && target->session)
        return take_in(target, target->session, take, error);
    if (!brief && !attach(target, ROLE_GUEST, 0, &outcome, &brief, error))
        return false;
    if (!brief)
        return link_malformed("answer", error);
    brief->companion = target->session;
    return hang_up(target, brief, take_in(target, brief, take, error), error);
}

bool target_take(struct target *target, struct take *take, struct error *error)
{
    take->failure = FAILURE_OTHER;
    bool wants_slot = target->process.runtime == RUNTIME_CORECLR && !take->stays_in_session &&
                      take->flags & (TAKE_GC | TAKE_NEXT_GC);
    bool ok = !target->session || wants_slot ? take_attached(target, take, error)
                                             : take_in(target, target->session, take, error);
    return ok && output_commit(target->output, error);
}
