#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/console.h"
#include "base/units.h"
#include "cli/capture_options.h"
#include "cli/leak_inputs.h"
#include "cli/series_page.h"
#include "record/record.h"
#include "record/signals.h"
#include "report/diagnosis.h"
#include "report/page/html.h"

_Static_assert((int)WATCH_MAX_SNAPSHOTS <= (int)LEAKS_MAX_SNAPSHOTS, "each one is to be compared");

/* The cures in `output_file_open`'s messages are options of other commands. */
static bool blame_page_option(struct error *error)
{
    struct error cause = *error;
    return error_set(error, "%.*s; give --html another name", (int)strcspn(cause.message, ";"),
                     cause.message);
}

/* Before the watch, so that nobody waits for a page that cannot be written. */
static bool check_page(const char *path, struct error *error)
{
    if (!*path || strcmp(path, "-") == 0)
        return error_usage(error, "--html needs a file name, as the verdict goes to stdout");
    struct output_file file;
    if (!output_file_open(&(struct output_request){.path = path, .own_start = HTML_START}, &file,
                          error))
        return blame_page_option(error);
    output_file_close(&file, false, error);
    return true;
}

static bool write_page(const char *path, const struct series *series, struct html_verdict verdict,
                       struct error *error)
{
    struct output_request request = {.path = path,
                                     .inputs = series->stores,
                                     .input_count = series->store_count,
                                     .own_start = HTML_START};
    if (!series_write_page(series, verdict, &request, error))
        return blame_page_option(error);
    console_line(stdout, "The page is %s.", path);
    return true;
}

static void print_what_is_missing(const struct watch *watch, size_t snapshot_count)
{
    const char *name = watch->process.runtime == RUNTIME_MONO ? "Mono" : ".NET";
    if (watch->why_no_samples.message[0])
        console_paragraph(stdout, "No allocating lines: %s.", watch->why_no_samples.message);
    if (watch->is_too_large)
        console_paragraph(
            stdout,
            "Only full snapshots show holders, and they were given up at the pause limit. Raise "
            "--max-pause%s.",
            watch->process.runtime == RUNTIME_MONO ? "" : ", or leave the process room to fork");
    if (watch->waits_for_collections && snapshot_count < FEWEST_AFTER_WARM_UP)
        console_paragraph(
            stdout,
            "On this %s a snapshot needs a collection, and diagnose forces none. %s "
            "force them: heapdb record -p %d --full --gc --interval 20s",
            name, watch->has_given_up ? "To" : "Few came: watch for longer or under load, or",
            watch->process.pid);
}

static bool judge(const struct watch *watch, const struct series *whole, const char *page,
                  struct error *error)
{
    size_t warm_up_count = diagnosis_warm_up_count(whole->unix_ns, whole->count);
    struct series series = *whole;
    series.items += warm_up_count;
    series.unix_ns += warm_up_count;
    series.count -= warm_up_count;
    struct leak_input *inputs = leak_inputs_of(&series);
    struct diagnosis diagnosis = {.inputs = inputs,
                                  .input_count = series.count,
                                  .warm_up_count = warm_up_count,
                                  .watched_ns = watch->watched_ns};
    bool ok = (inputs || error_no_memory(error)) && diagnosis_print(stdout, &diagnosis, error);
    free(inputs);
    if (!ok)
        return false;
    const struct snapshot *last = &series.items[series.count - 1].snapshot;
    if (last->is_full && last->live_sample_count == UNMEASURED && !watch->why_no_samples.message[0])
        console_paragraph(stdout,
                          "No allocating lines: objects could not be followed in this process.");
    print_what_is_missing(watch, whole->count);
    struct shell_word file = shell_word(watch->path);
    if (series.count > 1)
        console_line(stdout, "For more: heapdb leaks %s --from %lld", file.text,
                     (long long)series.items[0].snapshot.snapshot_id);
    else
        console_line(stdout, "For more: heapdb report %s", file.text);
    struct html_verdict verdict = {.warm_up_count = warm_up_count, .watched_ns = watch->watched_ns};
    return !page || write_page(page, whole, verdict, error);
}

static bool explain_no_snapshot(const struct watch *watch, const char *page, struct error *error)
{
    console_line(stdout, "Watched %s (pid %d) for %s: its working set went from %s to %s.",
                 watch->process.name, watch->process.pid, units_duration(watch->watched_ns).text,
                 units_size(watch->first_resident_bytes).text,
                 units_size(watch->last_resident_bytes).text);
    print_what_is_missing(watch, 0);
    if (!watch->why_no_samples.message[0])
        console_line(stdout, "For what it allocated, garbage included: heapdb allocs %s",
                     shell_word(watch->path).text);
    return error_set(error, "there is no verdict%s, as no snapshot was taken%s",
                     page ? " and no page" : "",
                     watch->last_failure.message[0] || watch->waits_for_collections ||
                             !process_is_alive(&watch->process)
                         ? ""
                         : "; watch for longer");
}

static bool is_full(const struct snapshot *snapshot)
{
    return snapshot->is_full;
}

static bool give_verdict(struct watch *watch, const char *page, struct error *error)
{
    if (!watch->snapshot_count)
        return explain_no_snapshot(watch, page, error);
    struct series series;
    struct series_filter filter = {.recording_id = watch->recording_id, .need = NEED_CENSUS};
    if (!select_series(&(char *){watch->path}, 1, &filter, &series, error))
        return false;
    series_prefer(&series, is_full);
    bool ok = judge(watch, &series, page, error);
    series_close(&series);
    return ok;
}

static void say_why_it_ended(const char *path, int64_t snapshot_count, const char *ended_by)
{
    console_note("%s; wrote %s snapshot%s to %s",
                 strcmp(ended_by, "duration") == 0 ? "done"
                 : strcmp(ended_by, "signal") == 0 ? "stopped"
                                                   : "the process ended",
                 units_count(snapshot_count).text, snapshot_count == 1 ? "" : "s", path);
}

static bool diagnose(struct record_options *settings, const char *page, struct error *error)
{
    struct watch *watch = settings->timeline.watch;
    if (!settings->capture.pid && !settings->capture.name)
        return error_usage(error, "which process? give -p PID or -n NAME; see `heapdb ps`");
    if (watch->duration_ns == 0)
        return error_usage(error, "--duration cannot be 0; give more, or leave it out");
    if (page && settings->capture.output && strcmp(page, settings->capture.output) == 0)
        return error_usage(error, "-o and --html both name %s; give --html another name", page);
    if (page && !check_page(page, error))
        return false;
    settings->capture.take_flags = TAKE_FULL | TAKE_NO_GC | TAKE_NATIVE;
    settings->capture.next_gc_wait_ns = watch->duration_ns;
    bool is_recorded = record(settings, say_why_it_ended, error);
    if (!is_recorded && !watch->snapshot_count)
        return false;
    /* From here on, Ctrl-C ends heapdb. */
    signals_restore();
    /* A process that has died needs its verdict most of all. Its death stays the last word. */
    struct error later;
    bool is_judged = give_verdict(watch, page, is_recorded ? error : &later);
    if (!is_recorded && !is_judged && later.message[0])
        console_note("%s", later.message);
    return is_recorded && is_judged;
}

static bool run(const struct arguments *arguments, struct error *error)
{
    struct watch watch = {.duration_ns = option_number(arguments, "duration", 120 * SECOND)};
    struct record_options settings = {.timeline.watch = &watch, .duration_ns = NEVER};
    bool ok = capture_options_read(arguments, &settings.capture, error) &&
              diagnose(&settings, option_text(arguments, "html"), error);
    free(settings.capture.metadata);
    return ok;
}

static const struct option_spec options[] = {
    {"pid", 'p', OPTION_COUNT, "PID", false, "the process to watch"},
    {"name", 'n', OPTION_TEXT, "NAME", false, "the process to watch, by its name in `heapdb ps`"},
    {"duration", 0, OPTION_DURATION, "DURATION", false, "how long to watch (default: 2m)"},
    {"output", 'o', OPTION_PATH, "FILE", false,
     "the recording to create or add to (default: NAME-PID.heapdb)"},
    {"html", 0, OPTION_PATH, "PAGE", false, "also write a report for the browser"},
    {"max-pause", 0, OPTION_DURATION, "DURATION", false,
     "the longest pause for a snapshot (default: 2s; 0: no limit)"},
    {"agent-dir", 0, OPTION_PATH, "FOLDER", false,
     "where to put the agent for the process to load, as that process sees it"},
    {0},
};

const struct command diagnose_command = {
    .name = "diagnose",
    .group = GROUP_RECORD,
    .summary = "start here: watch a process, and say why it grows",
    .usage = "(-p PID | -n NAME) [OPTIONS]",
    .description =
        "Watches a running process, and prints what grows, which field holds it, which\n"
        "line made it, and when the memory limit will be reached. If nothing grew, it\n"
        "shows what is biggest. Ctrl-C, or the end of the process, gives the verdict so\n"
        "far. Keep the process under its usual load meanwhile.\n"
        "\n"
        "It samples allocations and takes up to 16 full snapshots, and forces no GC. It\n"
        "forks where there is room, and then also walks malloc's heap. The recording\n"
        "stays, for the other commands.",
    .examples = "heapdb diagnose -n Shop\n"
                "# a slow leak, with a page to attach to a ticket\n"
                "heapdb diagnose -p 4242 --duration 30m --html shop.html",
    .options = options,
    .run = run,
};
