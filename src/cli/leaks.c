#include <limits.h>

#include "base/console.h"
#include "cli/leak_inputs.h"
#include "report/leak_report.h"
#include "report/path_report.h"

enum { SUSPECTS_FOR_PEOPLE = 10 };

static bool print(const struct arguments *arguments, const struct series *series,
                  const struct leak_report *report, struct error *error)
{
    const struct selected *first = &series->items[report->compared[0]];
    const struct selected *last = &series->items[report->compared[report->compared_count - 1]];
    char range[2 * PATH_MAX + 64];
    snprintf(range, sizeof range, "from %s@%lld to %s@%lld", store_path(first->store),
             (long long)first->snapshot.snapshot_id,
             last->store == first->store ? "" : store_path(last->store),
             (long long)last->snapshot.snapshot_id);
    if (report->compared_count < series->count)
        console_note("comparing the %zu of %zu snapshots that tell most, %s",
                     report->compared_count, series->count, range);
    warn_if_sampled(&last->snapshot);
    const struct leak_report_options options = {.format = option_format(arguments),
                                                .has_full_paths =
                                                    option_given(arguments, "full-paths"),
                                                .range = range};
    return leak_report_print(stdout, report, &options, error);
}

static bool run(const struct arguments *arguments, struct error *error)
{
    struct series series;
    struct leak_input *inputs;
    if (!select_leak_inputs(arguments, false, &series, &inputs, error))
        return false;
    struct leak_report report;
    bool ok = leaks_find(inputs, series.count,
                         option_number(arguments, "min-growth", LEAKS_DEFAULT_MIN_GROWTH),
                         option_top(arguments, SUSPECTS_FOR_PEOPLE), &report, error) &&
              print(arguments, &series, &report, error);
    leak_report_free(&report);
    free(inputs);
    series_close(&series);
    return ok;
}

static const struct option_spec options[] = {
    OPTION_SPECS_OF_A_RANGE, OPTION_SPEC_MIN_GROWTH, OPTION_SPEC_TOP,
    OPTION_SPEC_FULL_PATHS,  OPTION_SPEC_FORMAT,     {0},
};

const struct command leaks_command = {
    .name = "leaks",
    .group = GROUP_EXPLAIN,
    .summary = "rank what keeps growing, and name the field that holds it",
    .usage = "FILE... [OPTION]...",
    .description =
        "First shows which parts of the process's memory changed. Then ranks the fields\n"
        "whose holdings keep growing, each with the class that multiplies and its rate.\n"
        "What levelled off is no suspect, and neither is garbage. Two snapshots show only\n"
        "what grew; it takes three to show a trend.\n"
        "\n"
        "Native memory, free space, assemblies, threads, handles and open files that keep\n"
        "growing are ranked with them, though not in CSV or JSON. Snapshots that were\n"
        "taken with --native show what owns malloc's memory.\n"
        "\n"
        "Holders come from full snapshots, best from those with all roots. Censuses after\n"
        "a full GC give classes alone. Of more than 16 snapshots, 16 are compared.",
    .examples = "heapdb leaks shop.heapdb\n"
                "# leave out the warm-up\n"
                "heapdb leaks shop.heapdb --since 30m\n"
                "# snapshots of one process in several files\n"
                "heapdb leaks monday.heapdb tuesday.heapdb wednesday.heapdb",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
