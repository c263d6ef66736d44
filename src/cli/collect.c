#include "record/collect.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "cli/capture_options.h"
#include "dump/outside.h"
#include "report/summary.h"

enum { TOP_CLASSES = 10 };

static const struct option_spec options[] = {
    {"label", 0, OPTION_TEXT, "LABEL", false, "name the snapshot, to be chosen as FILE@LABEL"},
    {"dry-run", 0, OPTION_FLAG, NULL, false,
     "estimate the pause, memory and disk, and take nothing"},
    {"no-agent", 0, OPTION_FLAG, NULL, false,
     "read the process from outside, with ptrace; works with diagnostics off (.NET 8 to 11)"},
    OPTION_SPEC_TOP,
    OPTION_SPEC_FORMAT,
    {0},
};

static bool check_label(const char *label, struct error *error)
{
    if (label && strspn(label, "0123456789") == strlen(label))
        return error_usage(
            error,
            "a label cannot be empty or all digits, which would read as an id; add a letter");
    if (label && strlen(label) >= SNAPSHOT_LABEL_CAPACITY)
        return error_usage(error, "the label is too long; keep it under %d bytes",
                           SNAPSHOT_LABEL_CAPACITY);
    return true;
}

static bool check_without_agent(const struct arguments *arguments, struct error *error)
{
    static const char *const agents_own[] = {"gc",     "next-gc", "fork",
                                             "native", "dry-run", "agent-dir"};
    for (size_t i = 0; i < COUNT_OF(agents_own); i++)
        if (option_given(arguments, agents_own[i]))
            return error_usage(error, "--%s needs the agent; leave out either it or --no-agent",
                               agents_own[i]);
    return true;
}

static bool print_estimate(const struct arguments *arguments, const struct capture_options *capture,
                           const struct wire_estimate *estimate, struct error *error)
{
    static const struct column columns[] = {
        {"method", "method", COLUMN_TEXT},
        {"heap_bytes", "heap", COLUMN_BYTES},
        {"object_count", "objects", COLUMN_COUNT},
        {"pause_ns", "pause", COLUMN_DURATION},
        {"target_memory_bytes", "memory in the target", COLUMN_BYTES},
        {"file_bytes", "disk", COLUMN_BYTES},
    };
    enum table_format format = option_format(arguments);
    if (format == FORMAT_TABLE)
        console_line(stdout, "Estimates for this snapshot; nothing was taken or written.");
    struct table *table = table_begin(stdout, format, columns, COUNT_OF(columns));
    table_text(table, intake_method_name(estimate->method));
    table_measured(table, estimate->heap_bytes);
    table_measured(table, estimate->object_count);
    table_measured(table, estimate->pause_ns);
    table_measured(table, estimate->target_bytes);
    table_measured(table, estimate->file_bytes);
    if (!table_end(table, error))
        return false;
    if (capture->max_pause_ns && estimate->pause_ns > capture->max_pause_ns)
        console_warn("that pause is over the limit of %s; use --fork, or raise --max-pause",
                     units_duration(capture->max_pause_ns).text);
    return true;
}

static bool has_earlier_snapshot(const struct collected *collected)
{
    struct error ignored;
    sqlite3_stmt *query;
    if (!store_prepare(collected->output.store,
                       "SELECT count(DISTINCT process_key) = 1 AND count(*) > 1"
                       " FROM snapshots JOIN recordings USING (recording_id)",
                       &query, &ignored))
        return false;
    bool has = sqlite3_step(query) == SQLITE_ROW && sqlite3_column_int(query, 0);
    sqlite3_finalize(query);
    return has;
}

static void print_next_step(const struct collected *collected)
{
    struct shell_word file = shell_word(collected->output.path);
    putchar('\n');
    if (has_earlier_snapshot(collected))
        console_line(stdout, "Next, see what grew: heapdb %s %s",
                     collected->snapshot.is_full ? "leaks" : "diff", file.text);
    else if (collected->snapshot.is_full)
        console_line(stdout, "Next, see what holds the memory: heapdb retained %s", file.text);
    else
        console_line(stdout, "Next, collect again later and see what grew: heapdb diff %s",
                     file.text);
}

static bool print_snapshot(const struct arguments *arguments, const struct collected *collected,
                           struct error *error)
{
    const struct snapshot *snapshot = &collected->snapshot;
    struct summary_options summary = {.format = option_format(arguments),
                                      .top = option_top(arguments, TOP_CLASSES)};
    bool is_for_people = summary.format == FORMAT_TABLE;
    console_line(
        is_for_people ? stdout : stderr,
        "Wrote snapshot %" PRId64 " to %s; %s (%d) was paused for %s.", snapshot->snapshot_id,
        collected->output.path, collected->process.name, collected->process.pid,
        snapshot->pause_ns < 0 ? "an unknown time" : units_duration(snapshot->pause_ns).text);
    if (is_for_people)
        putchar('\n');
    if (!summary_print(stdout, collected->output.store, snapshot, &summary, error))
        return false;
    if (is_for_people)
        print_next_step(collected);
    return true;
}

static bool collect_and_print(const struct arguments *arguments, struct capture_options *capture,
                              struct error *error)
{
    const char *label = option_text(arguments, "label"), *floor = getenv("HEAPDB_BENCH_FLOOR");
    if (!capture->pid && !capture->name)
        return error_usage(error, "which process? give -p PID or -n NAME; see `heapdb ps`");
    bool has_agent = !option_given(arguments, "no-agent");
    if (!check_label(label, error) || (!has_agent && !check_without_agent(arguments, error)))
        return false;
    if (option_given(arguments, "dry-run"))
        capture->take_flags |= TAKE_ESTIMATE;
    else if (has_agent && floor && strcmp(floor, "1") == 0)
        capture->take_flags |= TAKE_FLOOR;
    if (has_agent && getenv("HEAPDB_BENCH_ONLY_STATICS"))
        capture->take_flags |= TAKE_ONLY_STATICS;
    struct collected collected;
    bool ok = has_agent ? collect(capture, label, &collected, error)
                        : outside_collect(capture, label, &collected, error);
    if (ok && capture->take_flags & TAKE_ESTIMATE)
        ok = print_estimate(arguments, capture, &collected.estimate, error);
    else if (ok && capture->take_flags & TAKE_FLOOR)
        printf("%" PRId64 "\n", collected.snapshot.pause_ns);
    else if (ok)
        ok = print_snapshot(arguments, &collected, error);
    ok = ok && console_flush(stdout, error);
    return collect_finish(&collected, ok, error);
}

static bool run(const struct arguments *arguments, struct error *error)
{
    struct capture_options capture;
    bool ok = capture_options_read(arguments, &capture, error) &&
              collect_and_print(arguments, &capture, error);
    free(capture.metadata);
    return ok;
}

const struct command collect_command = {
    .name = "collect",
    .group = GROUP_RECORD,
    .summary = "take one snapshot of a running process",
    .usage = "(-p PID | -n NAME) [OPTIONS]",
    .description =
        "Pauses the process, walks its heap, resumes it, and adds the snapshot to a file.\n"
        "A .NET process needs no preparation; Mono must have been started with\n"
        "--profile=heapdb. No collection is forced on .NET 8 and later, so the figures\n"
        "include garbage unless you give --gc.\n"
        "\n"
        "By default the snapshot is a census: a count and a size for each class. With\n"
        "--full it can also say why an object is alive, and on .NET 8 and later what is\n"
        "garbage. No contents of objects are stored unless you give --strings or\n"
        "--values.",
    .examples = "# class totals, with the shortest pause\n"
                "heapdb collect -p 4242\n"
                "# the whole graph and all roots, with no forced collection\n"
                "heapdb collect -n Shop --full --label after-load -o shop.heapdb\n"
                "# in a container with DOTNET_EnableDiagnostics=0\n"
                "heapdb collect -p 1 --no-agent --full\n"
                "# what would a full snapshot cost?\n"
                "heapdb collect -n Shop --full --dry-run",
    .options = options,
    .shared_options = capture_option_specs,
    .run = run,
};
