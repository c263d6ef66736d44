#include "cli/class_choice.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "report/retained_report.h"

enum { ROWS_FOR_PEOPLE = 10, CHILDREN_FOR_PEOPLE = 5, DEPTH_FOR_PEOPLE = 3 };
enum { BY_OBJECT, BY_CLASS };

static bool run(const struct arguments *arguments, struct error *error)
{
    const char *address = option_text(arguments, "address");
    bool is_by_class = option_number(arguments, "by", BY_OBJECT) == BY_CLASS;
    bool is_for_people = option_format(arguments) == FORMAT_TABLE;
    int64_t depth = option_number(arguments, "depth", is_for_people ? DEPTH_FOR_PEOPLE : 1);
    if (depth < 1 || depth > RETAINED_MAX_DEPTH)
        return error_usage(error, "--depth takes a number from 1 to %d", RETAINED_MAX_DEPTH);
    if (address && (is_by_class || option_given(arguments, "class")))
        return error_usage(error,
                           "--address starts at one object; leave out --by class and --class");
    struct class_glob glob = {0};
    struct retained_options options = {
        .format = option_format(arguments),
        .top = option_top(arguments, ROWS_FOR_PEOPLE),
        .children = option_top(arguments, CHILDREN_FOR_PEOPLE),
        .is_full = option_given(arguments, "full-paths"),
        .depth = (uint32_t)depth,
        .class_glob = option_given(arguments, "class") ? &glob : NULL,
    };
    struct selected selected;
    if (!select_snapshot(arguments->operands[0], NEED_FULL, &selected, error))
        return false;
    struct heap *heap;
    bool ok = heap_open(selected.store, &selected.snapshot, HEAP_ALL, &heap, error) &&
              choose_classes(option_text(arguments, "class"), &selected.store, 1,
                             CHOOSE_ALL_THAT_FIT, &glob, error) &&
              (!address || heap_find_object(heap, address, &options.start_id, error)) &&
              (is_by_class ? retained_print_classes(stdout, heap, &options, error)
                           : retained_print_objects(stdout, heap, &options, error));
    class_glob_free(&glob);
    heap_close(heap);
    selected_close(&selected);
    return ok;
}

static const struct option_spec options[] = {
    {.name = "by",
     .type = OPTION_CHOICE,
     .value_name = "object|class",
     .help = "what a row is (default: object)"},
    {.name = "class",
     .type = OPTION_TEXT,
     .value_name = "GLOB",
     .help = "start at these classes: a name, such as List<Order>, or a pattern"},
    {.name = "address",
     .type = OPTION_TEXT,
     .value_name = "ADDRESS",
     .help = "start at this object; id:N names one by its object_id"},
    {.name = "depth",
     .type = OPTION_COUNT,
     .value_name = "N",
     .help = "levels of the tree (default: 3 in a table, 1 in CSV and JSON)"},
    {.name = "top",
     .type = OPTION_COUNT,
     .value_name = "N",
     .help = "print only the first N rows of each branch; 0 prints all"},
    OPTION_SPEC_FULL_PATHS,
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command retained_command = {
    .name = "retained",
    .group = GROUP_EXPLAIN,
    .summary = "show the biggest holders of memory, as a tree",
    .usage = "SNAP [OPTION]...",
    .description =
        "An object retains itself and everything that is reached only through it: what\n"
        "the next collection would free if it went away. Under each row come the largest\n"
        "parts of what it retains. An object that several roots lead to is retained by\n"
        "none of them, and has a row of its own, marked as shared.\n"
        "\n"
        "In a table, siblings of one class share a row, and a collection is one row\n"
        "however it is built inside. In CSV and JSON a row is one object.\n"
        "\n"
        "By class, a row is what the instances retain, each on its own. Instances that\n"
        "hold each other are not counted twice. It takes a full snapshot.",
    .examples = "# who keeps the most?\n"
                "heapdb retained shop.heapdb\n"
                "# which classes do?\n"
                "heapdb retained shop.heapdb --by class\n"
                "# look further into one object\n"
                "heapdb retained shop.heapdb --address 0x7f3a1c402b18 --depth 6",
    .options = options,
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
