#include "dump/outside.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/console.h"
#include "base/memory_limit.h"
#include "base/proc_files.h"
#include "base/units.h"
#include "clr/object_ranges.h"
#include "dump/outside_process.h"
#include "dump/runtime.h"
#include "dump/snapshot.h"
#include "dump/traced_rights.h"
#include "record/signals.h"

#define PATIENCE (30 * SECOND)
#define HIDDEN_TRACER_PATIENCE (3 * SECOND)
#define COLLECTION_PATIENCE SECOND

enum {
    MOST_SEARCHES = 10,
    FEWEST_TRIES = 3,     /* the patience may run out while we are stopped ourselves */
    RUNNING_PER_PAUSE = 4 /* between two tries, the process runs this many times as long */
};

struct visit {
    const struct capture_options *options;
    const struct process *process;
    struct outside_process source;
    struct dump_runtime runtime;
    struct dump_request request;
    struct dump_snapshot *snapshot;

    int64_t start_ns, stop_ns;       /* when the first try began, and the latest stop */
    int64_t pause_ns, last_pause_ns; /* of all stops, and of the latest */
    int64_t working_set_bytes;
    size_t thread_count;
    unsigned tries;
    bool is_read;
    struct error why_again;
};

static bool check_target(const struct process *process, struct error *error)
{
    if (process->runtime == RUNTIME_MONO || process->runtime == RUNTIME_NATIVE_AOT)
        return error_set(error, "process %d (%s) runs %s, and --no-agent reads only CoreCLR; %s",
                         process->pid, process->name,
                         process->runtime == RUNTIME_MONO ? "Mono" : "NativeAOT",
                         process->runtime == RUNTIME_MONO ? "start it with --profile=heapdb"
                                                          : "record a build without PublishAot");
    return process->runtime == RUNTIME_NONE ? process_check_recordable(process, error)
                                            : traced_check_rights(process, error);
}

/* The process runs meanwhile, so a list may change under the search. */
static bool find_runtime(struct visit *visit, struct error *error)
{
    for (int tries = 1; !dump_runtime_find(&visit->runtime, &visit->source.process, error);
         tries++) {
        if (!outside_process_check(&visit->source, error) || tries == MOST_SEARCHES ||
            !signals_sleep(5 * MILLISECOND, error))
            return false;
        dump_runtime_free(&visit->runtime);
        outside_process_close(&visit->source);
        if (!outside_process_open(&visit->source, visit->process->pid, error))
            return false;
    }
    return true;
}

/* Looking costs the process nothing, and a stop inside a collection would be in vain. */
static bool await_collection_end(struct visit *visit, struct error *error)
{
    for (int64_t deadline = clock_after(COLLECTION_PATIENCE);;) {
        outside_process_forget(&visit->source);
        if (!outside_process_check(&visit->source, error))
            return false;
        if (clr_gc_is_at_rest(visit->runtime.clr) || clock_now() >= deadline)
            return true;
        if (!signals_sleep(MILLISECOND / 4, error))
            return false;
    }
}

static bool read_while_held(struct visit *visit, const struct traced *traced,
                            enum dump_outcome *outcome)
{
    struct outside_process *source = &visit->source;
    struct error *why = &visit->why_again;
    visit->stop_ns = clock_now();
    source->process.threads = traced->threads;
    source->process.thread_count = visit->thread_count = traced->thread_count;
    source->traced = traced;
    outside_process_forget(source);
    /* The list of threads can be half made, like an object. */
    bool ok = outside_process_list_mappings(source, why) &&
              (!dump_runtime_list_threads(&visit->runtime, why) ||
               dump_snapshot_read(visit->snapshot, traced->deadline_ns, outcome, why));
    source->traced = NULL;
    source->process.thread_count = 0;
    return ok;
}

/* Another heapdb lets go soon, and one in an outer PID namespace does not show. */
static bool may_wait_for_tracer(struct visit *visit, const struct traced *traced)
{
    pid_t pid = visit->process->pid, tracer = traced->other_tracer;
    struct error *why = &visit->why_again;
    char *name = tracer ? proc_read(proc_path(tracer, "comm").text, NULL) : NULL;
    if (!name) {
        error_format(why, EXIT_FAILED,
                     "cannot trace process %d: %s; a debugger outside this PID namespace may have "
                     "it, so detach that",
                     pid, strerror(traced->cause));
        return clock_now() - visit->start_ns < HIDDEN_TRACER_PATIENCE;
    }
    name[strcspn(name, "\n")] = '\0';
    bool is_ours = strcmp(name, TRACED_HOLDER_NAME) == 0;
    error_format(
        why, EXIT_FAILED,
        "process %d is already traced by %s (%d), and can have only one tracer; detach that", pid,
        name, tracer);
    free(name);
    return is_ours;
}

/* Sets `why_again`. False where another try would fare no better. */
static bool explain_stop(struct visit *visit, const struct traced *traced)
{
    pid_t pid = visit->process->pid;
    struct error *why = &visit->why_again;
    switch (traced->outcome) {
    case STOP_REFUSED:
        return may_wait_for_tracer(visit, traced);
    case STOP_TOO_MANY_THREADS:
        return error_set(why, "process %d has too many threads for --no-agent; import a dump", pid);
    case STOP_NO_HOLDER:
        return error_set(why, "cannot hold process %d still: %s; raise heapdb's limits", pid,
                         strerror(traced->cause));
    case STOP_HELD:
        error_format(why, EXIT_FAILED, "heapdb was stopped during the pause");
        return true;
    default:
        error_format(why, EXIT_FAILED, "a thread did not stop");
        return true;
    }
}

static bool fail_at_limit(const struct visit *visit, struct error *error)
{
    struct units_text limit = units_duration(visit->options->max_pause_ns);
    if (visit->tries == 1)
        return error_set(error,
                         "the walk reached the pause limit of %s and was abandoned; raise "
                         "--max-pause",
                         limit.text);
    return error_set(error,
                     "the walk reached the pause limit of %s and was abandoned, after %u stops; "
                     "try again, or raise --max-pause",
                     limit.text, visit->tries);
}

static bool prepare(struct visit *visit, struct error *error)
{
    visit->working_set_bytes = memory_resident(visit->process->pid);
    outside_process_forget(&visit->source);
    return outside_process_list_mappings(&visit->source, error) &&
           (visit->snapshot || dump_snapshot_open(&visit->source.process, &visit->runtime,
                                                  &visit->request, &visit->snapshot, error)) &&
           dump_snapshot_prepare(visit->snapshot, error) && await_collection_end(visit, error);
}

static bool try_once(struct visit *visit, struct error *error)
{
    int64_t limit_ns = visit->options->max_pause_ns;
    struct traced traced;
    if (!traced_open(&traced, visit->process->pid, error))
        return false;
    if (!prepare(visit, error)) {
        traced_release(&traced);
        return false;
    }
    traced_stop(&traced, limit_ns ? limit_ns - visit->pause_ns : NEVER);
    enum dump_outcome outcome = DUMP_TRY_AGAIN;
    bool ok = traced.outcome != STOP_HELD || read_while_held(visit, &traced, &outcome);
    bool has_lasted = traced_release(&traced);
    visit->tries++;
    visit->last_pause_ns = traced.pause_ns;
    visit->pause_ns += traced.pause_ns;
    if (!signals_check(error) || !outside_process_check(&visit->source, error))
        return false;
    /* What was read of a process that ran is void, and so is any complaint about it. */
    if (!(has_lasted ? ok : explain_stop(visit, &traced))) {
        *error = visit->why_again;
        return false;
    }
    visit->is_read = has_lasted && outcome == DUMP_READ;
    bool is_over_limit =
        (has_lasted && outcome == DUMP_TOO_LONG) || (limit_ns && visit->pause_ns >= limit_ns);
    return visit->is_read || !is_over_limit || fail_at_limit(visit, error);
}

static bool is_stopped_by_signal(pid_t pid)
{
    char *status = proc_read(proc_path(pid, "status").text, NULL);
    const char *state = proc_field(status, "State:\t");
    bool is_stopped = state && *state == 'T';
    free(status);
    return is_stopped;
}

static bool read_whole(struct visit *visit, struct error *error)
{
    pid_t pid = visit->process->pid;
    visit->start_ns = clock_now();
    while (try_once(visit, error)) {
        if (visit->is_read)
            return true;
        if (!signals_sleep(MILLISECOND + RUNNING_PER_PAUSE * visit->last_pause_ns, error))
            return false;
        if (visit->tries >= FEWEST_TRIES && is_stopped_by_signal(pid))
            return error_set(error,
                             "process %d is stopped where its heap is not whole (%s); resume it "
                             "with `kill -CONT %d`",
                             pid, visit->why_again.message, pid);
        if (visit->tries >= FEWEST_TRIES && clock_now() - visit->start_ns > PATIENCE)
            return error_set(error,
                             "the heap of process %d was not whole at any of %u stops (%s); try "
                             "again when it is less busy",
                             pid, visit->tries, visit->why_again.message);
    }
    return false;
}

static bool take(struct visit *visit, const char *label, struct collected *collected,
                 struct error *error)
{
    struct output *output = &collected->output;
    visit->request = (struct dump_request){
        .flags = visit->options->take_flags, .is_live = true, .folder = output->folder};
    if (!read_whole(visit, error))
        return false;
    struct dump_facts facts = {
        .tags = {.trigger = "collect",
                 .label = label,
                 .note = "its memory by part is missing, as only the agent measures that",
                 .stops_on_signal = true},
        .time_ns = visit->stop_ns - output->origin_ns,
        .pause_ns = visit->pause_ns,
        .working_set_bytes = visit->working_set_bytes,
        .live_process = visit->process,
        .thread_count = (int64_t)visit->thread_count};
    bool ok = dump_snapshot_store(visit->snapshot, output, &facts, &collected->snapshot, error);
    /* Names are read after the pause, so the process has to live a little longer. */
    return outside_process_check_reads(&visit->source, error) && ok;
}

bool outside_collect(const struct capture_options *options, const char *label,
                     struct collected *collected, struct error *error)
{
    *collected = (struct collected){0};
    struct output *output = &collected->output;
    struct process *process = &collected->process;
    struct visit visit = {.options = options, .process = process};
    if (!target_identify(options, process, error) || !check_target(process, error) ||
        !signals_catch(error))
        return false;
    bool is_stored = outside_process_open(&visit.source, process->pid, error) &&
                     find_runtime(&visit, error) &&
                     output_open_for(output, options, process, error) &&
                     output_begin_recording(output, process, options, error) &&
                     take(&visit, label, collected, error);
    dump_snapshot_close(visit.snapshot);
    dump_runtime_free(&visit.runtime);
    outside_process_close(&visit.source);
    if (is_stored && visit.tries > 1)
        console_note("it took %u stops to find the heap whole; the pause is their sum",
                     visit.tries);
    bool ok = is_stored && output_add_user_metadata(output, options, error);
    return output_end_recording(output, is_stored ? "collect" : NULL, ok, error);
}
