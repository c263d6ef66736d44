#include "store/merge.h"
#include "base/console.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/selection.h"

static bool merge_input(struct input *input, bool skips_damage, struct store *target,
                        struct merge_totals *totals, struct error *error)
{
    struct store *source;
    if (!input_open(input, DUMP_FULL, &source, error))
        return false;
    bool ok = store_merge(target, source, skips_damage, totals, error);
    store_close(source, &(struct error){0});
    return ok;
}

static bool merge_all(const struct arguments *arguments, struct store *target,
                      struct merge_totals *totals, struct error *error)
{
    bool ok = true, skips_damage = option_given(arguments, "skip-damaged");
    for (size_t i = 0; ok && i < arguments->operand_count; i++) {
        const char *path = arguments->operands[i];
        if (input_is_file(path, store_path(target))) {
            console_note("%s is the output, and keeps what it has", path);
            continue;
        }
        struct inputs inputs;
        if (!select_whole_inputs(path, &inputs, error))
            return false;
        for (size_t j = 0; ok && j < inputs.count; j++)
            ok = merge_input(&inputs.items[j], skips_damage, target, totals, error);
        inputs_close(&inputs);
    }
    return ok;
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static bool run(const struct arguments *arguments, struct error *error)
{
    const char *output = option_text(arguments, "output");
    if (!output)
        return error_usage(error, "merge needs a file to write; add -o FILE");
    struct store *target;
    struct merge_totals totals = {0};
    if (!store_open(output, STORE_APPEND, &target, error))
        return false;
    if (!store_begin(target, error) ||
        !store_finish(target, merge_all(arguments, target, &totals, error), error)) {
        store_close(target, &(struct error){0});
        return false;
    }
    if (!store_close(target, error))
        return false;
    if (totals.repeated_recordings > 0)
        console_note("left out %s recording%s that %s already has",
                     units_count(totals.repeated_recordings).text,
                     plural(totals.repeated_recordings), output);
    console_note("added %s recording%s with %s snapshot%s to %s",
                 units_count(totals.recordings).text, plural(totals.recordings),
                 units_count(totals.snapshots).text, plural(totals.snapshots), output);
    return true;
}

static const struct option_spec options[] = {
    {.name = "output",
     .letter = 'o',
     .type = OPTION_PATH,
     .value_name = "FILE",
     .help = "the heapdb file to create or add to"},
    {.name = "skip-damaged", .type = OPTION_FLAG, .help = "leave out what fails its checks"},
    {0},
};

const struct command merge_command = {
    .name = "merge",
    .group = GROUP_EXCHANGE,
    .summary = "join the recordings of several files into one",
    .usage = "FILE... -o FILE [--skip-damaged]",
    .description = "Copies every recording, with its snapshots, allocations and code map, so that\n"
                   "one query covers many processes. Recordings and snapshots get new ids, in the\n"
                   "order of the files; a class of the same name and module gets one id. A\n"
                   "recording that the output already has is left out. When anything fails, the\n"
                   "output stays as it was.",
    .examples = "heapdb merge web-*.heapdb -o fleet.heapdb\n"
                "# save the whole snapshots of a damaged file\n"
                "heapdb merge --skip-damaged shop.heapdb -o saved.heapdb",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
