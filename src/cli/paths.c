#include <stdlib.h>

#include "cli/class_choice.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "report/path_report.h"

enum { GROUPS_FOR_PEOPLE = 10, FURTHER_FOR_A_CLASS = 3 };

static bool select_class(const char *typed, const struct heap *heap, uint64_t *targets,
                         struct error *error)
{
    struct class_glob glob;
    uint64_t count;
    bool ok = choose_classes(typed, &heap->store, 1, CHOOSE_ALL_THAT_FIT, &glob, error) &&
              paths_select_class(heap, &glob, targets, &count, error) &&
              (count > 0 ||
               error_set(error, "snapshot %lld has no object of a class that matches '%s'; %s",
                         (long long)heap->snapshot.snapshot_id, typed, glob.advice));
    class_glob_free(&glob);
    return ok;
}

static bool select_targets(const struct arguments *arguments, const struct heap *heap,
                           uint64_t *targets, struct error *error)
{
    uint32_t id;
    if (option_given(arguments, "class"))
        return select_class(option_text(arguments, "class"), heap, targets, error);
    if (!heap_find_object(heap, option_text(arguments, "address"), &id, error))
        return false;
    bits_set(targets, id);
    return true;
}

static bool run(const struct arguments *arguments, struct error *error)
{
    bool is_by_class = option_given(arguments, "class");
    if (is_by_class == option_given(arguments, "address"))
        return error_usage(error,
                           "say which objects to explain, with one of --class and --address");
    struct paths_options options = {
        .format = option_format(arguments),
        .is_full = option_given(arguments, "full-paths"),
        .top = option_top(arguments, GROUPS_FOR_PEOPLE),
        .further_top = option_top(arguments, is_by_class ? FURTHER_FOR_A_CLASS : GROUPS_FOR_PEOPLE),
    };
    struct selected selected;
    if (!select_snapshot(arguments->operands[0], NEED_FULL, &selected, error))
        return false;
    struct heap *heap;
    bool ok = heap_open(selected.store, &selected.snapshot, HEAP_OBJECTS, &heap, error);
    uint64_t *targets = ok ? bits_new(heap->object_count) : NULL;
    ok = ok && (targets || error_no_memory(error)) &&
         select_targets(arguments, heap, targets, error) &&
         paths_print(stdout, heap, targets, &options, error);
    free(targets);
    heap_close(heap);
    selected_close(&selected);
    return ok;
}

static const struct option_spec options[] = {
    {.name = "class",
     .type = OPTION_TEXT,
     .value_name = "GLOB",
     .help = "explain these classes' objects: a name, such as List<Order>, or a pattern"},
    {.name = "address",
     .type = OPTION_TEXT,
     .value_name = "ADDRESS",
     .help = "explain this object; id:N names one by its object_id"},
    OPTION_SPEC_FULL_PATHS,
    OPTION_SPEC_TOP,
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command paths_command = {
    .name = "paths",
    .group = GROUP_EXPLAIN,
    .summary = "show why objects are alive: their paths from the roots",
    .usage = "SNAP --class GLOB [OPTION]...\nSNAP --address ADDRESS [OPTION]...",
    .description =
        "Each object is counted once, on its shortest path from a static, or failing that\n"
        "from another kind of root. Paths of one shape are merged, and repeated steps are\n"
        "folded into one line. Other roots that also reach the objects follow.\n"
        "\n"
        "In a table a path starts at its owner, a collection is one step, and runs of the\n"
        "framework's steps are hidden. --full-paths, CSV and JSON show them.\n"
        "\n"
        "For objects that no known root reaches, the path starts at their topmost holder.\n"
        "It takes a full snapshot.",
    .examples = "# what holds the orders?\n"
                "heapdb paths shop.heapdb --class Shop.Order\n"
                "# every root that reaches one object\n"
                "heapdb paths shop.heapdb@3 --address 0x7f3a1c402b18",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
