#include <string.h>

#include "analysis/reach.h"
#include "base/console.h"
#include "cli/class_choice.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "report/summary.h"

enum { ROWS_FOR_PEOPLE = 25 };

static bool is_garbage_unasked(const struct snapshot *snapshot,
                               const struct summary_options *options)
{
    return reach_can_tell(snapshot) && !reach_is_quick(snapshot) && !options->insists_on_reach;
}

static bool uses_objects(const struct summary_options *options)
{
    return options->insists_on_reach ||
           (options->sort_column && strstr(options->sort_column, "reachable"));
}

static bool run(const struct arguments *arguments, struct error *error)
{
    struct class_glob glob = {0};
    struct summary_options options = {.format = option_format(arguments),
                                      .top = option_top(arguments, ROWS_FOR_PEOPLE),
                                      .class_glob = option_given(arguments, "class") ? &glob : NULL,
                                      .sort_column = option_text(arguments, "sort"),
                                      .insists_on_reach = option_given(arguments, "reachable")};
    struct selected selected;
    const char *id_or_label;
    if (!select_file(arguments->operands[0],
                     uses_objects(&options) ? NEED_CENSUS_OR_MORE : NEED_ANY, &selected.store,
                     &id_or_label, error))
        return false;
    bool done = select_in_store(selected.store, id_or_label, NEED_ANY, &selected.snapshot, error) &&
                choose_classes(option_text(arguments, "class"), &selected.store, 1,
                               CHOOSE_ALL_THAT_FIT, &glob, error) &&
                summary_print(stdout, selected.store, &selected.snapshot, &options, error);
    if (done && options.format != FORMAT_TABLE && !selected.snapshot.after_full_gc)
        console_note(
            "the snapshot is not after a full GC, so garbage may be included%s",
            is_garbage_unasked(&selected.snapshot, &options) ? "; --reachable shows how much" : "");
    class_glob_free(&glob);
    selected_close(&selected);
    return done;
}

static const struct option_spec options[] = {
    OPTION_SPEC_TOP,
    OPTION_SPEC_CLASS,
    {.name = "sort",
     .type = OPTION_TEXT,
     .value_name = "COLUMN",
     .help = "live_bytes (the default), live_count, freed_bytes, freed_count, reachable_bytes, "
             "reachable_count, garbage_bytes, garbage_count or class"},
    {.name = "reachable", .help = "tell reachable objects from garbage, however large the heap"},
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command report_command = {
    .name = "report",
    .group = GROUP_READ,
    .summary = "show a snapshot's objects and bytes by class",
    .usage = "SNAP [OPTION]...",
    .description =
        "SNAP is FILE (its latest snapshot), FILE@ID or FILE@LABEL. A table shows the 25\n"
        "largest classes; CSV and JSON have them all. A snapshot of a collection also\n"
        "shows what that collection freed.\n"
        "\n"
        "Unless the snapshot is right after a full GC, the figures include garbage that\n"
        "no collection has reclaimed yet. A full snapshot with all roots also shows what\n"
        "is reachable and what is garbage; over two million objects, that takes\n"
        "--reachable, which reads the whole graph once.",
    .examples = "# the largest classes of the latest snapshot\n"
                "heapdb report shop.heapdb\n"
                "# your own classes in snapshot 2, the most numerous first\n"
                "heapdb report shop.heapdb@2 --class 'Shop.*' --sort live_count\n"
                "# every class, for a spreadsheet\n"
                "heapdb report shop.heapdb --format csv > classes.csv",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
