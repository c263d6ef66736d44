#include "cli/command.h"
#include "cli/selection.h"
#include "report/async_report.h"

enum { STACKS_FOR_PEOPLE = 10 };

static bool run(const struct arguments *arguments, struct error *error)
{
    const struct async_options options = {.format = option_format(arguments),
                                          .top = option_top(arguments, STACKS_FOR_PEOPLE)};
    struct selected selected;
    if (!select_snapshot(arguments->operands[0], NEED_FULL, &selected, error))
        return false;
    struct heap *heap;
    bool ok = heap_open(selected.store, &selected.snapshot, HEAP_ALL, &heap, error) &&
              async_print(stdout, heap, &options, error);
    heap_close(heap);
    selected_close(&selected);
    return ok;
}

static const struct option_spec options[] = {
    {.name = "top",
     .type = OPTION_COUNT,
     .value_name = "N",
     .help = "print only the N commonest stacks; 0 prints all"},
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command async_command = {
    .name = "async",
    .group = GROUP_EXPLAIN,
    .summary = "show pending async calls, as merged stacks",
    .usage = "SNAP [OPTION]...",
    .description =
        "An async method that waits is on no thread's stack, but in the heap. This joins\n"
        "such calls to those that await them, also through WhenAll and WhenAny, and\n"
        "merges equal stacks. Each has its count, what its innermost call waits on, and\n"
        "the bytes that its calls retain.\n"
        "\n"
        "Completed calls and garbage do not count. It takes a full snapshot.",
    .examples = "# what is the program waiting for?\n"
                "heapdb async shop.heapdb\n"
                "# every stack, for a script\n"
                "heapdb async shop.heapdb --format json",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
