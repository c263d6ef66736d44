#include "report/checkpoints.h"
#include "cli/command.h"
#include "cli/selection.h"

static bool run(const struct arguments *arguments, struct error *error)
{
    const char *method_glob = option_text(arguments, "to-method");
    const struct checkpoints_options options = {
        .format = option_format(arguments),
        .top = option_top(arguments, method_glob ? 20 : SIZE_MAX),
        .recording_id = option_number(arguments, "recording", 0),
        .method_glob = method_glob,
    };
    struct store *store;
    if (!select_whole_file(arguments->operands[0], NEED_ANY, &store, error))
        return false;
    bool ok = checkpoints_print(stdout, store, &options, error);
    select_close_file(store);
    return ok;
}

static const struct option_spec options[] = {
    {.name = "to-method",
     .type = OPTION_TEXT,
     .value_name = "GLOB",
     .help = "show the start-up time up to the load of these methods"},
    {.name = "recording", .type = OPTION_COUNT, .value_name = "ID", .help = "only this recording"},
    OPTION_SPEC_TOP,
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command checkpoints_command = {
    .name = "checkpoints",
    .group = GROUP_READ,
    .summary = "list named moments and the time between them",
    .usage = "FILE [--to-method GLOB] [OPTION...]",
    .description =
        "Lists the runtime's checkpoints (RuntimeInit, and RuntimeSuspend and\n"
        "RuntimeResumed around a wait for a recorder) and those that the program added.\n"
        "\n"
        "--to-method gives the time from RuntimeInit to a method's first load, less the\n"
        "time spent suspended. It needs a recording of the start with --rundown or --alloc.",
    .examples = "heapdb checkpoints shop.heapdb\n"
                "# how long the runtime took to reach Main\n"
                "heapdb record --rundown start -o start.heapdb -- dotnet Shop.dll\n"
                "heapdb checkpoints start.heapdb --to-method '*.Main'",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
