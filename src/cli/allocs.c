#include <inttypes.h>
#include <string.h>

#include "analysis/survivors.h"
#include "base/console.h"
#include "cli/class_choice.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "report/allocations.h"
#include "store/query.h"
#include "wire/wire.h"

/* Of a full snapshot that has no live samples. */
static bool explain_unfollowed(struct store *store, const struct snapshot *snapshot,
                               struct error *error)
{
    int64_t has_allocations;
    if (!store_number(store,
                      "SELECT count(*) FROM metadata WHERE recording_id = ?1"
                      " AND key = 'profile.allocations'",
                      VALUES(sql_integer(snapshot->recording_id)), &has_allocations, error))
        return false;
    const char *cause =
        "that takes a recording of .NET 8 to 11 or Mono, by a heapdb that has --live";
    if (!has_allocations)
        cause = "take it with `heapdb record --alloc --full`";
    else if (strstr(snapshot->note, WIRE_NOTE_HANDLES_WATCHED))
        cause = "another profiler watched new handles; record without it, or with --alloc=exact";
    return error_set(error,
                     "snapshot %" PRId64 " does not tell where its objects were allocated; %s",
                     snapshot->snapshot_id, cause);
}

/* The one that is named, or else the latest with live samples. */
static bool choose_snapshot(struct store *store, const char *id_or_label, int64_t recording_id,
                            struct snapshot *snapshot, struct error *error)
{
    if (id_or_label)
        return select_in_store(store, id_or_label, NEED_FULL, snapshot, error);
    int64_t followed_id, full_id;
    if (!survivors_latest_snapshot(store, recording_id, &followed_id, error) ||
        !store_number(store,
                      "SELECT max(snapshot_id) FROM snapshots"
                      " WHERE is_full AND ?1 IN (0, recording_id)",
                      VALUES(sql_integer(recording_id)), &full_id, error))
        return false;
    if (full_id == UNMEASURED)
        return error_set(error,
                         "%s has no full snapshot%s, which --live needs; take one with `heapdb "
                         "record --alloc --full`",
                         store_path(store), recording_id ? " in that recording" : "");
    if (followed_id != UNMEASURED && followed_id != full_id)
        console_note("using snapshot %" PRId64 ", the latest with live samples", followed_id);
    return snapshot_get(store, followed_id == UNMEASURED ? full_id : followed_id, snapshot, error);
}

static bool print_live(struct store *store, const char *id_or_label,
                       const struct allocations_options *options, struct error *error)
{
    struct snapshot snapshot;
    if (id_or_label && options->recording_id)
        return error_usage(error, "a snapshot is named already; leave out --recording");
    if (!choose_snapshot(store, id_or_label, options->recording_id, &snapshot, error))
        return false;
    return snapshot.live_sample_count == UNMEASURED
               ? explain_unfollowed(store, &snapshot, error)
               : live_allocations_print(stdout, store, &snapshot, options, error);
}

static bool run(const struct arguments *arguments, struct error *error)
{
    enum allocations_grouping by =
        (enum allocations_grouping)option_number(arguments, "by", BY_CLASS_AND_METHOD);
    struct class_glob glob = {0};
    const struct allocations_options options = {
        .format = option_format(arguments),
        .top = option_top(arguments, by == BY_STACK ? 10 : 20),
        .by = by,
        .show_wrappers = option_given(arguments, "show-wrappers"),
        .class_glob = option_given(arguments, "class") ? &glob : NULL,
        .method_glob = option_text(arguments, "method"),
        .recording_id = option_number(arguments, "recording", 0),
    };
    struct store *store;
    const char *operand = arguments->operands[0], *id_or_label = NULL;
    bool is_live = option_given(arguments, "live");
    if (is_live ? !select_file(operand, NEED_FULL, &store, &id_or_label, error)
                : !select_whole_file(operand, NEED_ANY, &store, error))
        return false;
    bool ok = choose_classes(option_text(arguments, "class"), &store, 1, CHOOSE_ALL_THAT_FIT, &glob,
                             error) &&
              (is_live ? print_live(store, id_or_label, &options, error)
                       : allocations_print(stdout, store, &options, error));
    class_glob_free(&glob);
    select_close_file(store);
    return ok;
}

static const struct option_spec options[] = {
    {.name = "by",
     .type = OPTION_CHOICE,
     .value_name = "class|method|stack",
     .help = "what to sum by (default: class and method)"},
    {.name = "live", .type = OPTION_FLAG, .help = "only what a full snapshot still holds"},
    OPTION_SPEC_CLASS,
    {.name = "method",
     .type = OPTION_TEXT,
     .value_name = "GLOB",
     .help = "only what is allocated in or below these methods"},
    {.name = "show-wrappers", .type = OPTION_FLAG, .help = "keep the runtime's wrappers and stubs"},
    {.name = "recording",
     .type = OPTION_COUNT,
     .value_name = "ID",
     .help = "which recording (default: the latest with allocations)"},
    OPTION_SPEC_TOP,
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command allocs_command = {
    .name = "allocs",
    .group = GROUP_READ,
    .summary = "show who allocated what",
    .usage = "FILE [--live] [--by class|method|stack] [OPTION...]",
    .description =
        "Sums up the allocations that `heapdb record --alloc` followed, the largest first.\n"
        "They count whether or not the objects are still alive. An allocation is charged\n"
        "to the nearest caller that is no wrapper or stub of the runtime's.\n"
        "\n"
        "With --live, only the objects count that are reachable in the latest full snapshot,\n"
        "or in FILE@ID, and each row has their age and the nearest line of source.\n"
        "\n"
        "Figures are estimates from samples, unless the recording used --alloc=exact. Those\n"
        "of --live always are.",
    .examples = "# the classes and methods that allocate the most\n"
                "heapdb allocs shop.heapdb\n"
                "# where the objects that stay were made\n"
                "heapdb allocs shop.heapdb --live\n"
                "# where the strings come from\n"
                "heapdb allocs shop.heapdb --by stack --class System.String\n"
                "# what one request handler allocates, with all that it calls\n"
                "heapdb allocs shop.heapdb --by class --method 'Shop.Checkout.*'",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
