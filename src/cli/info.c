#include "cli/command.h"
#include "cli/selection.h"
#include "report/inventory.h"

static bool run(const struct arguments *arguments, struct error *error)
{
    struct store *store;
    if (!select_whole_file(arguments->operands[0], NEED_ANY, &store, error))
        return false;
    bool done = inventory_print_recordings(stdout, store, option_format(arguments), error);
    select_close_file(store);
    return done;
}

static const struct option_spec options[] = {OPTION_SPEC_FORMAT, {0}};

const struct command info_command = {
    .name = "info",
    .group = GROUP_READ,
    .summary = "show what was recorded, where, and how it ended",
    .usage = "FILE [OPTION]...",
    .description =
        "Each collect, record or import adds one recording to a file. CSV and JSON have a\n"
        "row for each recording, with a column for each metadata key.",
    .examples = "heapdb info shop.heapdb\n"
                "# the runtime's version, in a script\n"
                "heapdb info shop.heapdb --format json | jq -r '.[0].\"runtime.version\"'",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
