#include "record/timeline.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/console.h"
#include "record/signals.h"

#define MEMORY_POLL (100 * MILLISECOND)
#define EXIT_PATIENCE (5 * SECOND)

enum { FULL_FLAGS = TAKE_FULL | TAKE_STRINGS | TAKE_VALUES | TAKE_NEXT_GC };

static struct intake *intake_of(const struct timeline *timeline)
{
    return &timeline->target->session->intake;
}

/* A refusal quotes estimates, which differ each time. */
static bool is_same_but_for_figures(const char *a, const char *b)
{
    static const char figure[] = "0123456789,.";
    for (;; a++, b++) {
        a += strspn(a, figure);
        b += strspn(b, figure);
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* A snapshot that fails is a warning, unless it shows that none ever can be taken. */
static bool take(struct timeline *timeline, uint32_t flags, struct snapshot_tags tags,
                 struct error *error)
{
    struct take take = {.flags = flags,
                        .tags = tags,
                        .deadline_ns = timeline->end_ns,
                        .stays_in_session = intake_of(timeline)->is_exiting};
    if (!target_take(timeline->target, &take, error))
        return false;
    if (take.answer != ANSWER_FAILED || !process_is_alive(&timeline->target->process))
        return true;
    if ((take.failure == FAILURE_UNSUPPORTED || take.failure == FAILURE_NEEDS_MAIN_SLOT) &&
        timeline->target->output->snapshot_count == 0 && !timeline->launch) {
        *error = take.why_not;
        return false;
    }
    if (!is_same_but_for_figures(take.why_not.message, timeline->last_failure.message))
        console_warn("a snapshot was skipped: %s", take.why_not.message);
    timeline->last_failure = take.why_not;
    return true;
}

/* With --full-every, the options that imply --full are for the full ones only. */
static uint32_t usual_flags(const struct timeline *timeline, bool is_nth)
{
    uint32_t flags = timeline->target->options->take_flags;
    return is_nth                          ? flags | TAKE_FULL
           : timeline->options->full_every ? flags & ~(uint32_t)FULL_FLAGS
                                           : flags;
}

static bool take_counted(struct timeline *timeline, const char *trigger, struct error *error)
{
    int64_t every = timeline->options->full_every;
    bool is_nth = every && ++timeline->taken_count % every == 0;
    return take(timeline, usual_flags(timeline, is_nth), (struct snapshot_tags){.trigger = trigger},
                error);
}

static bool take_on_interval(struct timeline *timeline, struct error *error)
{
    int64_t interval = timeline->options->interval_ns;
    timeline->owes_first_snapshot = false;
    if (!take_counted(timeline, "interval", error))
        return false;
    /* Beats that a slow snapshot overran are left out, so that the process runs in between. */
    int64_t late = clock_now() - timeline->interval_due_ns;
    timeline->interval_due_ns = clock_after(interval - late % interval);
    return true;
}

/* When collections are the only clock, a full snapshot follows every Nth. */
static bool is_full_one_due(const struct timeline *timeline)
{
    const struct timeline_options *options = timeline->options;
    return options->full_every && !options->interval_ns &&
           intake_of(timeline)->collection_count - timeline->collections_at_last_full >=
               options->full_every;
}

static bool take_after_collections(struct timeline *timeline, struct error *error)
{
    bool ok = take(timeline, usual_flags(timeline, true),
                   (struct snapshot_tags){.trigger = "interval"}, error) &&
              /* A round trip brings in the collection that the snapshot itself may have caused. */
              session_catch_up(timeline->target->session, error);
    timeline->collections_at_last_full = intake_of(timeline)->collection_count;
    return ok;
}

/* The census is committed first, as the process may be killed before the full one is done. */
static bool check_memory(struct timeline *timeline, struct error *error)
{
    bool asks_agent =
        timeline->thresholds.gc_limit_bytes && timeline->target->process.runtime == RUNTIME_MONO;
    if (asks_agent && !session_tell(timeline->target->session, WIRE_MEASURE_HEAP, error))
        return false;
    const struct threshold *threshold = thresholds_fire(
        &timeline->thresholds, asks_agent ? intake_of(timeline)->gc_used_bytes : -1);
    timeline->memory_due_ns =
        thresholds_are_pending(&timeline->thresholds) ? clock_after(MEMORY_POLL) : NEVER;
    if (!threshold)
        return true;
    char note[80];
    snprintf(note, sizeof note, "memory exceeded %s%s", threshold->text,
             threshold->is_of_gc_limit ? " of the GC's limit" : "");
    console_note("%s in process %d; taking a census and a full snapshot", note,
                 timeline->target->process.pid);
    struct snapshot_tags tags = {.trigger = "memory", .note = note};
    uint32_t flags = timeline->target->options->take_flags;
    if (!take(timeline, flags & TAKE_FORK, tags, error))
        return false;
    int64_t count_before = timeline->target->output->snapshot_count;
    if (!take(timeline, (flags | TAKE_FULL) & ~(uint32_t)TAKE_NEXT_GC, tags, error))
        return false;
    if (signals_want_stop() && timeline->target->output->snapshot_count == count_before)
        console_warn("interrupted; that full snapshot was not stored");
    return true;
}

/* For a program that waits for us, and so will not collect by itself. */
static uint32_t flags_while_waiting(const struct timeline *timeline, bool is_full)
{
    return usual_flags(timeline, is_full) & ~(uint32_t)TAKE_NEXT_GC;
}

static bool take_for_program(struct timeline *timeline, struct error *error)
{
    struct intake *intake = intake_of(timeline);
    struct wanted_snapshot wanted = intake->wanted[0];
    memmove(intake->wanted, intake->wanted + 1, --intake->wanted_count * sizeof wanted);
    uint32_t flags =
        flags_while_waiting(timeline, wanted.flags & TAKE_FULL) | (wanted.flags & TAKE_GC);
    return take(timeline, flags,
                (struct snapshot_tags){.trigger = "program", .label = wanted.label}, error) &&
           session_tell(timeline->target->session, WIRE_RELEASE, error);
}

static bool take_at_exit(struct timeline *timeline, struct error *error)
{
    /* A forked child would not outlive the process. Only --native, which needs one, still forks. */
    uint32_t flags =
        flags_while_waiting(timeline, timeline->options->full_every == 1) & ~(uint32_t)TAKE_FORK;
    timeline->ended_by = "target-exit";
    enum wire_last_snapshot last = intake_of(timeline)->last_snapshot;
    if (last == LAST_SNAPSHOT_NEVER ||
        (last == LAST_SNAPSHOT_IF_ONLY && timeline->target->output->snapshot_count > 0))
        return true;
    if (flags & TAKE_GC && timeline->target->process.runtime == RUNTIME_CORECLR) {
        console_note("a runtime that is ending cannot collect, so the last snapshot may include "
                     "garbage");
        flags &= ~(uint32_t)TAKE_GC;
    }
    return take(timeline, flags, (struct snapshot_tags){.trigger = "exit"}, error);
}

static bool explain_hang_up(struct timeline *timeline, struct error *error)
{
    const struct process *process = &timeline->target->process;
    struct fate *fate = &timeline->target->departure.fate;
    for (int64_t deadline = clock_after(EXIT_PATIENCE);
         !intake_of(timeline)->is_exiting && !fate_is_sealed(fate) && fate->state == FATE_ALIVE;) {
        if (clock_now() >= deadline)
            return error_set(error,
                             "the agent in process %d hung up, perhaps as heapdb was stopped for "
                             "too long; what was recorded is kept",
                             process->pid);
        signals_wait(NULL, 0, clock_after(10 * MILLISECOND));
    }
    /* Ctrl-C reaches a launched program too, and may end it before we have noticed. */
    timeline->ended_by = signals_want_stop() ? "signal" : "target-exit";
    return true;
}

static bool serve_watch(struct timeline *timeline, struct error *error)
{
    if (!watch_step(timeline->options->watch, timeline->target, &timeline->watch_due_ns, error))
        return false;
    /* The next step ends the recording, and tells if the process or a signal came first. */
    if (timeline->watch_due_ns == NEVER)
        timeline->end_ns = clock_now();
    return true;
}

/* Does the most urgent thing that is due, or waits for one. */
static bool step(struct timeline *timeline, struct error *error)
{
    struct session *session = timeline->target->session;
    int64_t now = clock_now();
    if (session->is_closed)
        return explain_hang_up(timeline, error);
    if (signals_want_stop() || (now >= timeline->end_ns && !timeline->owes_first_snapshot)) {
        timeline->ended_by = signals_want_stop() ? "signal" : "duration";
        return true;
    }
    if (session->intake.wanted_count)
        return take_for_program(timeline, error);
    if (session->intake.is_exiting)
        return take_at_exit(timeline, error);
    if (timeline->launch)
        launch_turn_away(timeline->launch);
    if (now >= timeline->memory_due_ns && !check_memory(timeline, error))
        return false;
    if (signals_take_snapshot_request())
        return take_counted(timeline, "signal", error);
    struct output *output = timeline->target->output;
    int64_t fold_due_ns = output->fold_due_ns ? output->fold_due_ns : NEVER;
    if (now >= fold_due_ns)
        return output_fold(output, error);
    if (now >= timeline->interval_due_ns)
        return take_on_interval(timeline, error);
    if (now >= timeline->watch_due_ns)
        return serve_watch(timeline, error);
    if (is_full_one_due(timeline))
        return take_after_collections(timeline, error);
    int64_t due = clock_earlier(clock_earlier(timeline->interval_due_ns, timeline->memory_due_ns),
                                clock_earlier(timeline->watch_due_ns, fold_due_ns));
    /* A snapshot just now may have brought news that nothing will wake us for. */
    bool has_news = session->is_closed || session->intake.wanted_count ||
                    session->intake.is_exiting || signals_want_stop();
    return has_news || session_serve(session, timeline->launch ? timeline->launch->listener : -1,
                                     clock_earlier(due, timeline->end_ns), error);
}

static bool start(struct timeline *timeline, struct error *error)
{
    struct target *target = timeline->target;
    const struct timeline_options *options = timeline->options;
    bool is_waiting = intake_of(timeline)->hello_flags & HELLO_WAITING;
    if (!output_add_user_metadata(target->output, target->options, error) ||
        (options->thresholds.count && !session_tell(target->session, WIRE_MEASURE_HEAP, error)) ||
        (options->follow_flags && !session_follow(target->session, options->follow_flags,
                                                  target->options->max_pause_ns, error)) ||
        (options->watch && !watch_start(options->watch, target, error)) ||
        (is_waiting && !session_tell(target->session, WIRE_RELEASE, error)) ||
        !output_commit(target->output, error))
        return false;
    timeline->watch_due_ns = options->watch ? clock_now() : NEVER;
    if (!options->watch)
        console_note("recording %s (%d) into %s", target->process.name, target->process.pid,
                     target->output->path);
    timeline->thresholds = options->thresholds;
    thresholds_watch(&timeline->thresholds, &target->process, intake_of(timeline)->gc_limit);
    /* A program that is only starting has no heap to speak of. */
    timeline->memory_due_ns =
        options->thresholds.count ? clock_after(is_waiting ? MEMORY_POLL : 0) : NEVER;
    timeline->interval_due_ns =
        options->interval_ns ? clock_after(is_waiting ? options->interval_ns : 0) : NEVER;
    timeline->owes_first_snapshot = options->interval_ns && !is_waiting;
    return true;
}

bool timeline_run(struct timeline *timeline, struct error *error)
{
    struct session *session = timeline->target->session;
    bool ok = start(timeline, error);
    while (ok && !timeline->ended_by)
        ok = step(timeline, error);
    if (timeline->options->watch)
        watch_end(timeline->options->watch, timeline->target);
    /* An agent that is still at a snapshot would not hear us; hanging up stops it. */
    if (ok && !session->is_closed && !session->unanswered)
        ok = session_tell(session, WIRE_FINISH, error);
    if (!ok)
        timeline->ended_by = "error";
    return ok;
}
