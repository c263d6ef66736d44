#include "base/console.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "report/path_report.h"
#include "report/waste_report.h"

enum { FINDINGS_FOR_PEOPLE = 3, DEFAULT_MIN_SIZE = 1024 };

static bool run(const struct arguments *arguments, struct error *error)
{
    struct selected selected;
    if (!select_snapshot(arguments->operands[0], NEED_FULL, &selected, error))
        return false;
    warn_if_sampled(&selected.snapshot);
    struct heap *heap;
    struct waste_report report = {0};
    bool ok = heap_open(selected.store, &selected.snapshot, HEAP_OBJECTS, &heap, error) &&
              waste_find(heap, (uint64_t)option_number(arguments, "min-size", DEFAULT_MIN_SIZE),
                         option_top(arguments, FINDINGS_FOR_PEOPLE), &report, error);
    if (ok && option_format(arguments) == FORMAT_TABLE)
        console_line(stdout, "%s", snapshot_label(heap).text);
    ok = ok && waste_report_print(stdout, &report, option_format(arguments),
                                  option_given(arguments, "full-paths"), error);
    waste_report_free(&report);
    heap_close(heap);
    selected_close(&selected);
    return ok;
}

static const struct option_spec options[] = {
    {.name = "min-size",
     .type = OPTION_SIZE,
     .value_name = "SIZE",
     .help = "leave out smaller findings (default: 1KiB)"},
    {.name = "top",
     .type = OPTION_COUNT,
     .value_name = "N",
     .help = "print only the first N findings of each kind; 0 prints all"},
    OPTION_SPEC_FULL_PATHS,
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command inspect_command = {
    .name = "inspect",
    .group = GROUP_EXPLAIN,
    .summary = "find the usual wastes, with their bytes and holders",
    .usage = "SNAP [OPTION]...",
    .description =
        "Looks through a full snapshot for duplicate strings (which takes --strings at\n"
        "collection), arrays and collections that are over three quarters empty, objects\n"
        "kept only by event handlers, a finalizer backlog, gaps in the large object heap,\n"
        "and pinned objects in the moving heap. Garbage is left out of all of them.",
    .examples = "heapdb inspect shop.heapdb\n"
                "# every finding of a megabyte or more\n"
                "heapdb inspect shop.heapdb --min-size 1MB --top 0",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
