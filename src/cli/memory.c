#include <stdlib.h>

#include "cli/command.h"
#include "cli/selection.h"
#include "report/memory_report.h"

enum { ROWS_FOR_PEOPLE = 5 };

static bool print(const struct arguments *arguments, const struct series *series,
                  struct error *error)
{
    const struct memory_options options = {
        .format = option_format(arguments),
        .top = option_top(arguments, ROWS_FOR_PEOPLE),
        .listing = (enum memory_listing)option_number(arguments, "only", LISTING_COUNT)};
    struct memory_input *inputs = calloc(series->count, sizeof *inputs);
    if (!inputs)
        return error_no_memory(error);
    for (size_t i = 0; i < series->count; i++)
        inputs[i] = (struct memory_input){series->items[i].store, &series->items[i].snapshot};
    bool done = memory_report_print(stdout, inputs, series->count, &options, error);
    free(inputs);
    return done;
}

static bool run(const struct arguments *arguments, struct error *error)
{
    const struct series_filter filter = {.since = option_text(arguments, "since"),
                                         .to = option_text(arguments, "to"),
                                         .pid = option_number(arguments, "pid", 0),
                                         .need = NEED_ANY,
                                         .allows_several_processes = true};
    struct series series;
    if (!select_series(arguments->operands, arguments->operand_count, &filter, &series, error))
        return false;
    bool done = print(arguments, &series, error);
    series_close(&series);
    return done;
}

static const struct option_spec options[] = {
    {.name = "only",
     .type = OPTION_CHOICE,
     .value_name = "parts|container|counts|images|sizes|owners", /* as `enum memory_listing` */
     .help = "print this list alone (default in CSV and JSON: parts)"},
    OPTION_SPEC_SINCE,
    OPTION_SPEC_TO,
    OPTION_SPEC_PID,
    {.name = "top",
     .type = OPTION_COUNT,
     .value_name = "N",
     .help = "print only the N largest images, sizes and owners; 0 prints all"},
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command memory_command = {
    .name = "memory",
    .group = GROUP_READ,
    .summary = "show where all of the process's memory is, and how that changed",
    .usage = "SNAP [OPTION]...\n"
             "FILE [OPTION]...\n"
             "SNAP SNAP [OPTION]...",
    .description =
        "Splits the working set into objects, GC free space, malloc's heap, compiled\n"
        "code, stacks, images and the rest. Beside it are the container's own count, the\n"
        "limits, and the numbers of threads, assemblies, GC handles and open files.\n"
        "\n"
        "FILE@ID or FILE@LABEL shows one snapshot. A whole FILE shows, for each process\n"
        "in it, the change from the first snapshot to the last.\n"
        "\n"
        "A snapshot taken with --native also has malloc's used and free memory, the sizes\n"
        "of its chunks, and an estimate of which classes own them. Snapshots of\n"
        "--every-gc and imported dumps have no parts.",
    .examples = "# which part grew?\n"
                "heapdb memory shop.heapdb\n"
                "# where the memory was at snapshot 2\n"
                "heapdb memory shop.heapdb@2\n"
                "# the classes that own native memory, for a script\n"
                "heapdb memory shop.heapdb --only owners --format json",
    .options = options,
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
