#include "cli/class_choice.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "report/allocations.h"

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
    if (!select_whole_file(arguments->operands[0], &store, error))
        return false;
    bool ok = choose_classes(option_text(arguments, "class"), &store, 1, CHOOSE_ALL_THAT_FIT, &glob,
                             error) &&
              allocations_print(stdout, store, &options, error);
    class_glob_free(&glob);
    select_close_file(store);
    return ok;
}

static const struct option_spec options[] = {
    {.name = "by",
     .type = OPTION_CHOICE,
     .value_name = "class|method|stack",
     .help = "what to sum by (default: class and method)"},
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
    .usage = "FILE [--by class|method|stack] [OPTION...]",
    .description =
        "Sums up the allocations that `heapdb record --alloc` followed, the largest first.\n"
        "They count whether or not the objects are still alive. An allocation is charged\n"
        "to the nearest caller that is no wrapper or stub of the runtime's.\n"
        "\n"
        "Figures are estimates from samples, unless the recording used --alloc=exact.",
    .examples = "# the classes and methods that allocate the most\n"
                "heapdb allocs shop.heapdb\n"
                "# where the strings come from\n"
                "heapdb allocs shop.heapdb --by stack --class System.String\n"
                "# what one request handler allocates, with all that it calls\n"
                "heapdb allocs shop.heapdb --by class --method 'Shop.Checkout.*'",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
