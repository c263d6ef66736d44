#include <inttypes.h>

#include "analysis/reach.h"
#include "base/console.h"
#include "base/units.h"
#include "cli/class_choice.h"
#include "cli/command.h"
#include "cli/incomplete.h"
#include "cli/selection.h"
#include "report/comparison.h"
#include "report/retained_diff.h"

enum { ROWS_FOR_PEOPLE = 20 };

static enum snapshot_need need_of(const struct arguments *arguments)
{
    if (option_given(arguments, "retained"))
        return NEED_FULL;
    return option_given(arguments, "reachable") ? NEED_CENSUS_OR_MORE : NEED_CENSUS;
}

static bool compare(const struct arguments *arguments, const struct selected *before,
                    const struct selected *after, struct error *error)
{
    struct comparison comparison = {.before_store = before->store,
                                    .before = &before->snapshot,
                                    .after_store = after->store,
                                    .after = &after->snapshot};
    struct class_glob glob = {0};
    struct summary_options options = {.format = option_format(arguments),
                                      .top = option_top(arguments, ROWS_FOR_PEOPLE),
                                      .class_glob = option_given(arguments, "class") ? &glob : NULL,
                                      .sort_column = option_text(arguments, "sort"),
                                      .insists_on_reach = option_given(arguments, "reachable")};
    if (option_given(arguments, "retained"))
        return comparison_introduce(stdout, &comparison, options.format, error) &&
               retained_diff_print(stdout, before->store, &before->snapshot, after->store,
                                   &after->snapshot, options.format, options.top, error);
    struct store *stores[] = {before->store, after->store};
    bool done =
        choose_classes(option_text(arguments, "class"), stores,
                       before->store == after->store ? 1 : 2, CHOOSE_ALL_THAT_FIT, &glob, error) &&
        comparison_print(stdout, &comparison, &options, !option_given(arguments, "top"), error);
    class_glob_free(&glob);
    return done;
}

static bool compare_two(const struct arguments *arguments, struct error *error)
{
    if (option_given(arguments, "since") || option_given(arguments, "pid"))
        return error_usage(error, "--since and --pid choose within one FILE; leave them out when "
                                  "you name two snapshots");
    struct selected before = {0}, after = {0};
    bool done = select_snapshot(arguments->operands[0], need_of(arguments), &before, error) &&
                select_snapshot(arguments->operands[1], need_of(arguments), &after, error) &&
                require_all_objects(before.store, &before.snapshot, error) &&
                require_all_objects(after.store, &after.snapshot, error) &&
                compare(arguments, &before, &after, error);
    selected_close(&before);
    selected_close(&after);
    return done;
}

static int64_t span_of(const struct series *series)
{
    int64_t span_ns;
    return __builtin_sub_overflow(series->unix_ns[series->count - 1], series->unix_ns[0], &span_ns)
               ? INT64_MAX
               : span_ns;
}

static bool is_after_full_gc(const struct snapshot *snapshot)
{
    return snapshot->after_full_gc;
}

static bool compare_ends(const struct arguments *arguments, struct series *series,
                         struct error *error)
{
    if (series->count < 2)
        return error_set(error,
                         "%s gives only one %ssnapshot to compare; take another with 'heapdb "
                         "collect%s', or name a second",
                         arguments->operands[0], need_of(arguments) == NEED_FULL ? "full " : "",
                         need_of(arguments) == NEED_FULL ? " --full" : "");
    int64_t first_id = series->items[0].snapshot.snapshot_id;
    int64_t last_id = series->items[series->count - 1].snapshot.snapshot_id;
    int64_t whole_span_ns = span_of(series);
    bool wants_reachable = option_given(arguments, "reachable");
    series_prefer(series, wants_reachable ? reach_can_tell : is_after_full_gc);
    const struct selected *before = &series->items[0], *after = &series->items[series->count - 1];
    if (before->snapshot.snapshot_id != first_id || after->snapshot.snapshot_id != last_id)
        console_note("comparing @%" PRId64 " with @%" PRId64 ", the first and last %s (of @%" PRId64
                     " to @%" PRId64 ")",
                     before->snapshot.snapshot_id, after->snapshot.snapshot_id,
                     wants_reachable ? "that tell garbage apart" : "after a full GC", first_id,
                     last_id);
    /* Two full GCs at start-up would otherwise hide the hours of growth after them. */
    if (span_of(series) < whole_span_ns / 2)
        console_warn("those cover only %s of %s; to compare the ends, garbage included, name "
                     "%s@%" PRId64 " and %s@%" PRId64,
                     units_duration(span_of(series)).text, units_duration(whole_span_ns).text,
                     store_path(before->store), first_id, store_path(before->store), last_id);
    return compare(arguments, before, after, error);
}

static bool run(const struct arguments *arguments, struct error *error)
{
    if (option_given(arguments, "retained") &&
        (option_given(arguments, "class") || option_given(arguments, "sort")))
        return error_usage(error,
                           "--retained lists holders, not classes; leave out --class and --sort");
    if (arguments->operand_count == 2)
        return compare_two(arguments, error);
    struct series_filter filter = {.since = option_text(arguments, "since"),
                                   .pid = option_number(arguments, "pid", 0),
                                   .need = need_of(arguments)};
    struct series series;
    if (!select_series(arguments->operands, 1, &filter, &series, error))
        return false;
    bool done = compare_ends(arguments, &series, error);
    series_close(&series);
    return done;
}

static const struct option_spec options[] = {
    OPTION_SPEC_TOP,
    OPTION_SPEC_CLASS,
    {.name = "sort",
     .type = OPTION_TEXT,
     .value_name = "COLUMN",
     .help = "bytes_delta (the default), count_delta, bytes_after, count_after, bytes_before, "
             "count_before, any of those after reachable_, or class"},
    {.name = "reachable", .help = "compare what roots reach, however large the heap"},
    {.name = "retained", .help = "show growth by holder, not by class; needs full snapshots"},
    OPTION_SPEC_SINCE,
    OPTION_SPEC_PID,
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command diff_command = {
    .name = "diff",
    .group = GROUP_READ,
    .summary = "show what grew between two snapshots",
    .usage = "FILE [OPTION]...\nSNAP SNAP [OPTION]...",
    .description =
        "With one FILE, compares its first snapshot with its last. If two or more are\n"
        "after a full GC, it takes the first and last of those, as they hold no garbage.\n"
        "\n"
        "Of full snapshots with all roots, a table compares only what is reachable, and\n"
        "CSV and JSON have that in further columns. Over two million objects, that takes\n"
        "--reachable, which also passes over the snapshots of FILE that cannot tell.\n"
        "\n"
        "Two SNAPs may be of different files, processes and runtimes. Classes are matched\n"
        "by name and module. A table shows the 20 largest rises and the 5 largest falls;\n"
        "CSV and JSON have every class, changed or not.",
    .examples = "# from the first snapshot to the last\n"
                "heapdb diff shop.heapdb\n"
                "# leave out the warm-up\n"
                "heapdb diff shop.heapdb --since warm\n"
                "# two snapshots of your choice, by id or by label\n"
                "heapdb diff shop.heapdb@1 shop.heapdb@warm --class 'Shop.*'\n"
                "# which field or root holds the growth\n"
                "heapdb diff shop.heapdb --retained",
    .options = options,
    .min_operands = 1,
    .max_operands = 2,
    .run = run,
};
