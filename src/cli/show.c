#include "cli/command.h"
#include "cli/selection.h"
#include "report/object_report.h"

enum { ROWS_FOR_PEOPLE = 20 };

static bool run(const struct arguments *arguments, struct error *error)
{
    struct object_options options = {.format = option_format(arguments),
                                     .top = option_top(arguments, ROWS_FOR_PEOPLE),
                                     .is_full = option_given(arguments, "full-paths")};
    struct selected selected;
    if (!select_snapshot(arguments->operands[0], NEED_FULL, &selected, error))
        return false;
    struct heap *heap;
    uint32_t id;
    bool ok = heap_open(selected.store, &selected.snapshot, HEAP_ALL, &heap, error) &&
              heap_find_object(heap, arguments->operands[1], &id, error) &&
              object_print(stdout, heap, id, &options, error);
    heap_close(heap);
    selected_close(&selected);
    return ok;
}

static const struct option_spec options[] = {
    OPTION_SPEC_FULL_PATHS, OPTION_SPEC_TOP, OPTION_SPEC_FORMAT, {0}};

const struct command show_command = {
    .name = "show",
    .group = GROUP_EXPLAIN,
    .summary = "show one object, what it refers to, and what refers to it",
    .usage = "SNAP ADDRESS [OPTION]...",
    .description =
        "ADDRESS is in hex, and may point anywhere into the object. id:N names an object\n"
        "by its object_id, for snapshots without addresses. Both hold only within one\n"
        "snapshot, which must be a full one.\n"
        "\n"
        "A snapshot taken with --values also gives the values of its fields.\n"
        "Referrers of one class and field share a row; --top 0 lists each.",
    .examples = "heapdb show shop.heapdb 0x7f3a1c402b18\n"
                "# all of an array's elements\n"
                "heapdb show shop.heapdb@3 id:4711 --top 0",
    .options = options,
    .min_operands = 2,
    .max_operands = 2,
    .run = run,
};
