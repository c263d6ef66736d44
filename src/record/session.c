#include "record/session.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/proc_files.h"
#include "record/signals.h"
#include "store/query.h"

/* With two spools and the store's own needs, the recorder stays under 256 MiB. */
enum { CONVERSION_BUDGET = 160 << 20, FRAMES_PER_TURN = 256 };

#define COMMAND_PATIENCE (15 * SECOND)

static bool accept_frames(struct session *session, bool *had_news, struct error *error)
{
    for (int i = 0; i < FRAMES_PER_TURN && !session->is_closed; i++) {
        enum link_state state;
        struct frame frame;
        if (!link_next(session->link, &state, &frame, error))
            return false;
        if (state == LINK_IDLE)
            break;
        *had_news = true;
        session->is_closed = state == LINK_CLOSED;
        if (state == LINK_HAS_FRAME && !intake_accept(&session->intake, &frame, error))
            return false;
        if (session->intake.has_answer) {
            session->intake.has_answer = false;
            session->unanswered -= session->unanswered > 0;
            break;
        }
    }
    return true;
}

static bool flush_profile(struct session *session, int64_t *deadline_ns, struct error *error)
{
    if (!session->intake.profile)
        return true;
    if (clock_now() >= session->profile_due_ns) {
        session->profile_due_ns = clock_after(SECOND);
        if (!output_prepare(session->intake.output, error) ||
            !profile_sink_flush(session->intake.profile, error))
            return false;
    }
    *deadline_ns = clock_earlier(*deadline_ns, session->profile_due_ns);
    return true;
}

bool session_serve(struct session *session, int other_fd, int64_t deadline_ns, struct error *error)
{
    struct session *const served[] = {session->companion, session};
    struct output *output = session->intake.output;
    int fds[] = {-1, -1, other_fd};
    bool had_news = false;
    for (size_t i = 0; i < 2; i++) {
        if (!served[i] || served[i]->is_closed)
            continue;
        fds[i] = link_wake_fd(served[i]->link);
        if (!accept_frames(served[i], &had_news, error) ||
            !flush_profile(served[i], &deadline_ns, error))
            return false;
    }
    if (output->commit_due_ns && clock_now() >= output->commit_due_ns)
        return output_commit(output, error);
    if (!had_news)
        signals_wait(
            fds, 3,
            clock_earlier(deadline_ns, output->commit_due_ns ? output->commit_due_ns : NEVER));
    return true;
}

static bool await_hello(struct session *session, int64_t deadline_ns, struct error *error)
{
    pid_t pid = session->process->pid;
    while (!session->intake.has_hello) {
        if (session->intake.has_failed)
            return error_set(error, "%s", session->intake.failure_text);
        if (session->is_closed)
            return error_set(
                error,
                "the agent in process %d hung up; run heapdb as the process's user or as root",
                pid);
        if (clock_now() >= deadline_ns)
            return error_set(error,
                             "the agent in process %d does not answer; end other recordings of it, "
                             "and check that it is not frozen",
                             pid);
        if (!signals_check(error) || !session_serve(session, -1, deadline_ns, error))
            return false;
    }
    return true;
}

bool session_open(int socket, const struct process *process, struct output *output,
                  int64_t hello_deadline_ns, struct session **session, struct error *error)
{
    struct link *link;
    if (!link_open(socket, output->folder, &link, error))
        return false;
    struct session *opened = calloc(1, sizeof *opened);
    if (!opened) {
        link_close(link);
        return error_no_memory(error);
    }
    opened->process = process;
    opened->link = link;
    intake_init(&opened->intake, output, link_spool(link), process->pid, CONVERSION_BUDGET);
    opened->intake.has_own_clock = !proc_shares_namespace(process->pid, "ns/time");
    memory_group_of(process->pid, &opened->intake.group);
    if (process->runtime == RUNTIME_CORECLR)
        opened->intake.gc_limit = gc_limit_of(process, &opened->intake.group);
    if (!await_hello(opened, hello_deadline_ns, error)) {
        session_close(opened, false, error);
        return false;
    }
    *session = opened;
    return true;
}

bool session_close(struct session *session, bool ok, struct error *error)
{
    if (!session)
        return ok;
    struct error later;
    link_close(session->link);
    if (session->intake.profile) {
        ok = output_prepare(session->intake.output, ok ? error : &later) && ok;
        ok = profile_sink_close(session->intake.profile, ok ? error : &later) && ok;
    }
    intake_free(&session->intake);
    free(session);
    return ok;
}

static bool has_run_out(const struct session *session, struct patience patience)
{
    const struct session *companion = session->companion;
    return clock_now() >= patience.deadline_ns || (patience.heeds_signals && signals_want_stop()) ||
           (patience.heeds_program && companion &&
            (companion->intake.wanted_count || companion->intake.is_exiting));
}

bool session_ask(struct session *session, enum wire_command command, const uint64_t *numbers,
                 size_t count, struct patience patience, enum answer *answer, struct error *error)
{
    link_send(session->link, command, numbers, count);
    session->unanswered++;
    *answer = ANSWER_NONE;
    while (session->unanswered && !session->is_closed) {
        /* Time that we spend storing a backlog is not the agent's. */
        if (has_run_out(session, patience) &&
            (patience.heeds_signals || !link_has_frame(session->link)))
            return true;
        if (!session_serve(session, -1, patience.deadline_ns, error))
            return false;
    }
    *answer = session->unanswered          ? ANSWER_CLOSED
              : session->intake.has_failed ? ANSWER_FAILED
                                           : ANSWER_DONE;
    return true;
}

bool session_follow(struct session *session, uint32_t flags, int64_t max_pause_ns,
                    struct error *error)
{
    struct intake *intake = &session->intake;
    enum answer answer;
    if (flags & ~(uint32_t)FOLLOW_EVERY_GC &&
        (!output_prepare(intake->output, error) ||
         !profile_sink_open(intake->output->store, intake->output->recording_id, intake->origin_ns,
                            flags, &intake->profile, error) ||
         !profile_sink_find_lines(intake->profile, intake->pid, error)))
        return false;
    const uint64_t numbers[] = {flags, (uint64_t)max_pause_ns,
                                profile_sink_sample_key(intake->profile)};
    struct patience patience = {.deadline_ns = NEVER, .heeds_signals = true};
    return session_ask(session, WIRE_FOLLOW, numbers, COUNT_OF(numbers), patience, &answer,
                       error) &&
           (answer != ANSWER_FAILED || error_set(error, "%s", intake->failure_text));
}

bool session_try_follow(struct session *session, uint32_t flags, int64_t max_pause_ns,
                        struct error *why_not, struct error *error)
{
    struct intake *intake = &session->intake;
    if (session_follow(session, flags, max_pause_ns, error))
        return true;
    if (!intake->has_failed)
        return false;
    *why_not = *error;
    struct profile_sink *unused = intake->profile;
    intake->profile = NULL;
    return output_prepare(intake->output, error) && profile_sink_close(unused, error) &&
           store_run(intake->output->store,
                     "DELETE FROM metadata WHERE recording_id = ? "
                     "AND key IN ('profile.allocations', 'profile.rundown')",
                     VALUES(sql_integer(intake->output->recording_id)), error);
}

bool session_tell(struct session *session, enum wire_command command, struct error *error)
{
    enum answer answer;
    struct patience patience = {.deadline_ns = clock_after(COMMAND_PATIENCE)};
    return session_ask(session, command, NULL, 0, patience, &answer, error);
}

bool session_catch_up(struct session *session, struct error *error)
{
    /* Following nothing changes nothing, and the agent sends its news before any answer. */
    enum answer answer;
    struct patience patience = {.deadline_ns = clock_after(COMMAND_PATIENCE),
                                .heeds_signals = true};
    return session_ask(session, WIRE_FOLLOW, &(uint64_t){0}, 1, patience, &answer, error);
}
