#include "report/timeline.h"
#include "cli/class_choice.h"

#include <stdlib.h>

#include "cli/command.h"
#include "cli/selection.h"

static bool print(const struct arguments *arguments, struct series *series, struct error *error)
{
    struct class_glob glob = {0};
    struct timeline_options options = {.format = option_format(arguments),
                                       .top = option_top(arguments, SIZE_MAX),
                                       .may_group = !option_given(arguments, "top"),
                                       .class_glob =
                                           option_given(arguments, "class") ? &glob : NULL};
    struct snapshot **snapshots = calloc(series->count, sizeof(struct snapshot *));
    if (!snapshots)
        return error_no_memory(error);
    for (size_t i = 0; i < series->count; i++)
        snapshots[i] = &series->items[i].snapshot;
    bool done =
        choose_classes(option_text(arguments, "class"), series->stores, 1, CHOOSE_ALL_THAT_FIT,
                       &glob, error) &&
        timeline_print(stdout, series->stores[0], snapshots, series->count, &options, error);
    class_glob_free(&glob);
    free(snapshots);
    return done;
}

static bool run(const struct arguments *arguments, struct error *error)
{
    struct series_filter filter = {.since = option_text(arguments, "since"),
                                   .to = option_text(arguments, "to"),
                                   .pid = option_number(arguments, "pid", 0),
                                   .need = NEED_ANY,
                                   .allows_several_processes = true,
                                   .needs_one_file = true};
    struct series series;
    if (!select_series(arguments->operands, 1, &filter, &series, error))
        return false;
    bool done = print(arguments, &series, error);
    series_close(&series);
    return done;
}

static const struct option_spec options[] = {
    OPTION_SPEC_CLASS,
    OPTION_SPEC_SINCE,
    OPTION_SPEC_TO,
    OPTION_SPEC_PID,
    OPTION_SPEC_TOP,
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command timeline_command = {
    .name = "timeline",
    .group = GROUP_READ,
    .summary = "show the heap, freed bytes and pauses, snapshot by snapshot",
    .usage = "FILE [OPTION]...",
    .description =
        "Shows the heap's size, what each collection freed, the process's working set,\n"
        "and how long heapdb paused it. On a terminal it adds sparklines, also for each\n"
        "part of the working set. A table of more than 60 snapshots is summed up in about\n"
        "30 rows, unless --top is given; CSV and JSON have every snapshot, with its parts.\n"
        "The file may still be recording.",
    .examples = "heapdb timeline shop.heapdb\n"
                "# do orders pile up in the last ten minutes?\n"
                "heapdb timeline shop.heapdb --class Shop.Order --since 10m\n"
                "# every snapshot, for a chart\n"
                "heapdb timeline shop.heapdb --format csv > timeline.csv",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
