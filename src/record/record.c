#include "record/record.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/console.h"
#include "record/signals.h"
#include "store/recording.h"

#define SEARCH_PAUSE (100 * MILLISECOND)
#define START_UP_PATIENCE (5 * SECOND)

struct recorder {
    const struct record_options *options;
    struct output output;
    struct launch *launch; /* or NULL */
    int64_t end_ns;
    int64_t snapshot_count;
    const char *ended_by; /* the latest recording's; NULL before the first */
    struct error last_failure;
    struct fate last_fate; /* of the latest process, if that outlived its recording */
    int death_count;
    struct error last_death;
};

static bool should_stop(const struct recorder *recorder)
{
    return signals_want_stop() || clock_now() >= recorder->end_ns;
}

static void start_the_clock(struct recorder *recorder)
{
    if (recorder->end_ns == NEVER)
        recorder->end_ns = clock_after(recorder->options->duration_ns);
}

/* Ctrl-C and SIGTERM reach a launched program too. That is the user's doing, and no news. */
static bool was_stopped_with_us(const struct recorder *recorder, const struct fate *fate)
{
    return recorder->launch && signals_want_stop() && fate->state == FATE_KILLED &&
           (fate->signal == SIGINT || fate->signal == SIGTERM);
}

static bool store_signal(struct output *output, const struct fate *fate, struct error *error)
{
    return output_prepare(output, error) &&
           recording_set_metadata(
               output->store, output->recording_id, "process.signal",
               fate->state == FATE_KILLED ? fate_signal_name(fate).text : "unknown", error);
}

/* Waits for the agent to leave. A death fails the command only at its end, as other processes may
 * follow this one. Takes `ok` as `output_close` does. */
static bool see_off(struct recorder *recorder, struct target *target, bool has_connected, bool ok,
                    struct error *error)
{
    struct fate *fate = &target->departure.fate;
    struct error death, later;
    /* At once, as the status of a dead process may be there only until its parent takes it. */
    fate_is_sealed(fate);
    ok = output_commit(&recorder->output, ok ? error : &later) && ok;
    if (departure_await(&target->departure, &target->process, &death) ||
        was_stopped_with_us(recorder, fate)) {
        recorder->last_fate = *fate;
        return ok;
    }
    if (has_connected) {
        /* A command may kill its own child, as `dotnet test` does, and knows best what that means.
         */
        recorder->death_count += !recorder->launch || fate_is_crash(fate);
        recorder->last_death = death;
        if (!ok || recorder->launch || recorder->options->follows_restarts)
            console_warn("%s", death.message);
        ok = store_signal(&recorder->output, fate, ok ? error : &later) && ok;
    } else {
        *error = death;
    }
    fate_close(fate);
    return ok;
}

/* `socket` is that of an agent that called us, which this owns; or -1 to go to the process.
 * `*has_connected` tells a failure to get in from one while recording. */
static bool record_process(struct recorder *recorder, const struct process *process, int socket,
                           bool *has_connected, struct error *error)
{
    const struct capture_options *capture = &recorder->options->capture;
    struct output *output = &recorder->output;
    struct target target = {.process = *process, .options = capture, .output = output};
    struct timeline timeline = {
        .target = &target, .options = &recorder->options->timeline, .launch = recorder->launch};
    fate_close(&recorder->last_fate);
    fate_watch(&target.departure.fate, process);
    bool ok = (output->store || output_open_for(output, capture, process, error)) &&
              output_begin_recording(output, process, capture, error);
    if (!ok && socket >= 0)
        close(socket);
    ok =
        ok && (socket >= 0 ? target_adopt(&target, socket, error) : target_connect(&target, error));
    *has_connected = ok;
    if (ok) {
        start_the_clock(recorder);
        timeline.end_ns = recorder->end_ns;
        ok = timeline_run(&timeline, error);
    }
    ok = target_disconnect(&target, ok, error);
    ok = see_off(recorder, &target, *has_connected, ok, error);
    const char *ended_by = ok ? timeline.ended_by : output->snapshot_count ? "error" : NULL;
    if (ended_by) {
        recorder->ended_by = ended_by;
        recorder->snapshot_count += output->snapshot_count;
    }
    if (timeline.last_failure.message[0])
        recorder->last_failure = timeline.last_failure;
    return output_end_recording(output, ended_by, ok, error) && output_fold(output, error);
}

static bool record_running(struct recorder *recorder, struct error *error)
{
    struct process process;
    bool has_connected;
    return target_find(&recorder->options->capture, &process, error) &&
           record_process(recorder, &process, -1, &has_connected, error);
}

/* A process that has only just started may not be ready for an agent yet. Once one start has been
 * recorded nobody may be watching, so one that cannot be attached to does not end the recording. */
static bool record_when_ready(struct recorder *recorder, const struct process *process,
                              struct error *error)
{
    for (int64_t deadline = clock_after(START_UP_PATIENCE);;) {
        bool has_connected = false;
        if (process_check_recordable(process, error) &&
            record_process(recorder, process, -1, &has_connected, error))
            return true;
        bool is_hopeless = clock_now() >= deadline && process_is_alive(process);
        if (has_connected || (is_hopeless && !recorder->ended_by))
            return false;
        signals_wait(NULL, 0, clock_after(SEARCH_PAUSE));
        if (should_stop(recorder))
            return true;
        if (is_hopeless || !process_is_alive(process)) {
            console_warn("a start of %s was not recorded: %s", process->name, error->message);
            return true;
        }
    }
}

static bool record_each_start(struct recorder *recorder, struct error *error)
{
    const char *name = recorder->options->capture.name;
    struct process process, previous = {0};
    start_the_clock(recorder);
    for (bool has_said = false; !should_stop(recorder);) {
        bool is_found = false;
        /* During a restart there may be two for a while. */
        bool is_clear = process_find(name, &process, &is_found, error);
        if (!is_clear && !previous.pid && !has_said)
            return false;
        if (is_clear && is_found &&
            (process.pid != previous.pid || process.start_ticks != previous.start_ticks)) {
            if (!record_when_ready(recorder, &process, error))
                return false;
            previous = process;
            has_said = false;
            continue;
        }
        if (!has_said)
            console_note("waiting for a process named %s", name);
        has_said = true;
        signals_wait(NULL, 0, clock_earlier(clock_after(SEARCH_PAUSE), recorder->end_ns));
    }
    return recorder->ended_by ||
           error_set(error,
                     "no process named %s appeared, so nothing was recorded; see `heapdb ps`",
                     name);
}

static bool record_callers(struct recorder *recorder, struct error *error)
{
    struct launch *launch = recorder->launch;
    while (!should_stop(recorder)) {
        struct process process;
        bool has_connected;
        int socket = launch_accept(launch, &process);
        if (socket >= 0) {
            if (!record_process(recorder, &process, socket, &has_connected, error))
                return false;
        } else if (launch_has_ended(launch)) {
            break;
        } else {
            signals_wait(&launch->listener, 1, recorder->end_ns);
        }
    }
    return recorder->ended_by ||
           error_set(error,
                     "nothing was recorded, as %s started no program that loaded the agent; %s",
                     recorder->options->command[0],
                     launch->lacks_mono_agent
                         ? "this heapdb was built without Mono's agent"
                         : "it needs .NET 6 or later with diagnostics enabled, or Mono");
}

static bool fail_for_deaths(const struct recorder *recorder, struct error *error)
{
    if (recorder->options->follows_restarts)
        return error_set(error, "%d of the recorded starts died; what was recorded is kept",
                         recorder->death_count);
    /* Under a launched command, each was told when it happened. */
    return error_set(error, "%s", recorder->launch ? "" : recorder->last_death.message);
}

static bool finish(struct recorder *recorder, record_report *report, bool ok, struct error *error)
{
    ok = output_close(&recorder->output, ok, error);
    if (ok && recorder->snapshot_count == 0 && recorder->last_failure.message[0] &&
        !recorder->launch && !recorder->death_count)
        return error_set(error, "no snapshot could be taken: %s", recorder->last_failure.message);
    if (ok)
        report(recorder->output.path, recorder->snapshot_count, recorder->ended_by);
    return ok && (!recorder->death_count || fail_for_deaths(recorder, error));
}

/* A launched program keeps its agent after the recording has ended. */
static bool check_late_death(struct recorder *recorder)
{
    struct fate *fate = &recorder->last_fate;
    if (!fate->pid || fate->state != FATE_ALIVE || !fate_is_sealed(fate) ||
        fate->state != FATE_KILLED || was_stopped_with_us(recorder, fate))
        return true;
    struct error death;
    departure_explain_signal(fate, "after the recording, with the idle agent in it", &death);
    console_warn("%s", death.message);
    return !fate_is_crash(fate);
}

/* The command runs to its own end, whatever becomes of the recording. */
static bool record_launched(struct recorder *recorder, record_report *report, struct error *error)
{
    struct launch launch;
    if (!launch_start(recorder->options->command, recorder->options->timeline.follow_flags, &launch,
                      error))
        return finish(recorder, report, false, error);
    recorder->launch = &launch;
    bool ok = finish(recorder, report, record_callers(recorder, error), error);
    if (!ok && error->message[0])
        console_note("%s", error->message);
    launch_wait(&launch);
    ok = check_late_death(recorder) && ok;
    recorder->launch = NULL;
    *error = (struct error){.exit_status = launch.exit_status ? launch.exit_status : EXIT_FAILED};
    return ok && launch.exit_status == 0;
}

/* Where the process is not known yet, the output is still checked before anything starts. */
static bool check_output(struct recorder *recorder, struct error *error)
{
    const char *path = recorder->options->capture.output;
    return path ? output_open(&recorder->output, path, error) : output_check_folder(".", error);
}

static bool record_chosen(struct recorder *recorder, record_report *report, struct error *error)
{
    const struct record_options *options = recorder->options;
    if (!options->command && !options->follows_restarts)
        return finish(recorder, report, record_running(recorder, error), error);
    if (!check_output(recorder, error))
        return false;
    return options->command ? record_launched(recorder, report, error)
                            : finish(recorder, report, record_each_start(recorder, error), error);
}

bool record(const struct record_options *options, record_report *report, struct error *error)
{
    struct recorder recorder = {
        .options = options, .output.ring_bytes = options->ring_bytes, .end_ns = NEVER};
    bool ok = signals_catch(error) && record_chosen(&recorder, report, error);
    fate_close(&recorder.last_fate);
    return ok;
}
