#include "cli/command.h"
#include "cli/selection.h"
#include "report/inventory.h"

static bool run(const struct arguments *arguments, struct error *error)
{
    struct store *store;
    if (!select_whole_file(arguments->operands[0], NEED_ANY, &store, error))
        return false;
    bool done = inventory_print_snapshots(stdout, store, option_format(arguments),
                                          option_top(arguments, SIZE_MAX), error);
    select_close_file(store);
    return done;
}

static const struct option_spec options[] = {OPTION_SPEC_TOP, OPTION_SPEC_FORMAT, {0}};

const struct command list_command = {
    .name = "list",
    .group = GROUP_READ,
    .summary = "list a file's snapshots",
    .usage = "FILE [OPTION]...",
    .description =
        "A census has figures for each class. A full snapshot also has every object and\n"
        "reference; 'full+roots' has every root too. Other commands name a snapshot as\n"
        "FILE@ID or FILE@LABEL.",
    .examples = "heapdb list shop.heapdb",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
