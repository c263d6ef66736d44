#include "record/record.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/console.h"
#include "base/units.h"
#include "cli/capture_options.h"

static const struct option_spec options[] = {
    {"interval", 0, OPTION_DURATION, "DURATION", false,
     "time between snapshots (default: 60s, or none with --every-gc; 0: none)"},
    {"duration", 0, OPTION_DURATION, "DURATION", false, "stop recording after this long"},
    {"every-gc", 0, OPTION_FLAG, NULL, false, "store live and freed counts at each collection"},
    {"full-every", 0, OPTION_COUNT, "N", false, "make every Nth snapshot a full one"},
    {"when-memory-exceeds", 0, OPTION_TEXT, "LIST", false,
     "take a census and a full snapshot once at each of these, as in 60%,80% or 2GB"},
    {"follow", 0, OPTION_FLAG, NULL, false,
     "with -n: wait for the process, and attach again after each restart"},
    {"alloc", 0, OPTION_CHOICE, "sampled|exact", true,
     "store who allocates what; exact counts every object, in a launched program"},
    {"rundown", 0, OPTION_CHOICE, "start|end", false,
     "map all compiled code, listed at the start or end; on .NET that can crash the program"},
    {"ring", 0, OPTION_SIZE, "SIZE", false, "keep the file under SIZE by dropping the oldest data"},
    {0},
};

static uint32_t read_follow_flags(const struct arguments *arguments)
{
    uint32_t flags = option_given(arguments, "every-gc") ? FOLLOW_EVERY_GC : 0;
    if (option_given(arguments, "alloc"))
        flags |= option_number(arguments, "alloc", 0) ? FOLLOW_ALLOC_EXACT : FOLLOW_ALLOC_SAMPLED;
    if (option_given(arguments, "rundown"))
        flags |= option_number(arguments, "rundown", 0) ? FOLLOW_RUNDOWN_END : FOLLOW_RUNDOWN_START;
    return flags;
}

static bool read_options(const struct arguments *arguments, struct record_options *record,
                         struct error *error)
{
    struct timeline_options *timeline = &record->timeline;
    timeline->follow_flags = read_follow_flags(arguments);
    timeline->interval_ns = option_number(
        arguments, "interval", timeline->follow_flags & FOLLOW_EVERY_GC ? 0 : 60 * SECOND);
    timeline->full_every = option_number(arguments, "full-every", 0);
    record->command = arguments->operand_count ? arguments->operands : NULL;
    record->follows_restarts = option_given(arguments, "follow");
    record->duration_ns = option_number(arguments, "duration", NEVER);
    record->ring_bytes = option_number(arguments, "ring", 0);
    const char *list;
    for (size_t i = 0; (list = option_text_at(arguments, "when-memory-exceeds", i)); i++)
        if (!thresholds_parse(list, &timeline->thresholds, error))
            return false;
    return capture_options_read(arguments, &record->capture, error);
}

static bool check_options(const struct arguments *arguments, const struct record_options *record,
                          struct error *error)
{
    static const char *const positive[] = {"duration", "full-every", "ring", NULL};
    bool attaches = record->capture.pid || record->capture.name;
    if (!attaches && !record->command)
        return error_usage(error,
                           "which process? give -p PID, -n NAME or -- COMMAND; see `heapdb ps`");
    if (attaches && record->command)
        return error_usage(
            error, "there is both a process to attach to and a command (%s); give one of them",
            record->command[0]);
    if (record->follows_restarts && !record->capture.name)
        return error_usage(error, "--follow finds a process again by its name; give -n NAME");
    for (const char *const *name = positive; *name; name++)
        if (option_number(arguments, *name, 1) == 0)
            return error_usage(error, "--%s cannot be 0; give more, or leave it out", *name);
    if (option_given(arguments, "full") && record->timeline.full_every)
        return error_usage(
            error,
            "--full makes every snapshot full, and --full-every only some; give one of them");
    return true;
}

static void report(const char *path, int64_t snapshot_count, const char *ended_by)
{
    const char *why = strcmp(ended_by, "duration") == 0 ? "the time ran out"
                      : strcmp(ended_by, "signal") == 0 ? "stopped"
                                                        : "the process ended";
    if (snapshot_count == 0) {
        console_note("%s before any snapshot was taken (see --interval and --every-gc); next: "
                     "heapdb info %s",
                     why, shell_word(path).text);
        return;
    }
    console_note("%s; wrote %s snapshot%s; next: heapdb %s %s", why,
                 units_count(snapshot_count).text, snapshot_count == 1 ? "" : "s",
                 snapshot_count > 1 ? "timeline" : "report", shell_word(path).text);
}

static bool run(const struct arguments *arguments, struct error *error)
{
    struct record_options settings = {0};
    bool ok = read_options(arguments, &settings, error) &&
              check_options(arguments, &settings, error) && record(&settings, report, error);
    free(settings.capture.metadata);
    return ok;
}

const struct command record_command = {
    .name = "record",
    .group = GROUP_RECORD,
    .summary = "record a timeline of snapshots, collections and allocations",
    .usage = "(-p PID | -n NAME) [OPTIONS]\n"
             "[OPTIONS] -- COMMAND...",
    .description =
        "Attaches to a process, or launches a command, and takes snapshots: on an\n"
        "interval, when heapdb gets SIGUSR1, at each collection, or when memory passes a\n"
        "threshold. It ends on --duration, Ctrl-C, SIGTERM or the process's exit, always\n"
        "with a whole file, which can also be read while it is being written.\n"
        "\n"
        "A launched command keeps its input, output, signals and exit status. With\n"
        "`dotnet run` and `dotnet test`, your program is recorded, not the SDK.",
    .examples = "# a census every ten seconds\n"
                "heapdb record -p 4242 --interval 10s\n"
                "# what each collection frees, and who allocates\n"
                "heapdb record --every-gc --alloc -o app.heapdb -- dotnet run\n"
                "# a service that runs out of memory at night\n"
                "heapdb record -n Shop --follow --when-memory-exceeds 60%,80% --ring 2GB",
    .options = options,
    .shared_options = capture_option_specs,
    .max_operands = SIZE_MAX,
    .run = run,
};
