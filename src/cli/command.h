/* A command describes itself; parsing, --help, the man page and shell completion follow from that.
 *
 * src/cli/NAME.c defines `const struct command NAME_command`, and a make fragment lists it in
 * `command_sources`. */
#ifndef HEAPDB_CLI_COMMAND_H
#define HEAPDB_CLI_COMMAND_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "report/table.h"

enum option_type {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_PATH,
    OPTION_COUNT,
    OPTION_SIZE,
    OPTION_DURATION,
    OPTION_CHOICE, /* one of the words in `value_name`, which reads "class|method|stack" */
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that --help shows them
struct option_spec {
    const char *name; /* without dashes; NULL ends a list */
    char letter;      /* or 0 */
    enum option_type type;
    const char *value_name;
    bool value_is_optional; /* then it is given as --name=VALUE */
    const char *help;
};

#define OPTION_SPEC_FORMAT                                                                         \
    {                                                                                              \
        .name = "format", .type = OPTION_CHOICE, .value_name = "table|csv|json",                   \
        .help = "how to print rows (default: table)"                                               \
    }
#define OPTION_SPEC_FULL_PATHS                                                                     \
    {                                                                                              \
        .name = "full-paths", .type = OPTION_FLAG, .help = "show every step, with full names"      \
    }
#define OPTION_SPEC_TOP                                                                            \
    {                                                                                              \
        .name = "top", .type = OPTION_COUNT, .value_name = "N",                                    \
        .help = "print only the first N rows; 0 prints all"                                        \
    }
#define OPTION_SPEC_CLASS                                                                          \
    {                                                                                              \
        .name = "class", .type = OPTION_TEXT, .value_name = "GLOB",                                \
        .help = "only these classes: a name, such as List<Order>, or a pattern"                    \
    }

/* A parsed command line. Values are already checked against their option's type. */
struct arguments {
    char **operands; /* NULL-terminated */
    size_t operand_count;
    struct given_option *options;
    size_t option_count;
};

bool option_given(const struct arguments *arguments, const char *name);
/* The last value given, or NULL. */
const char *option_text(const struct arguments *arguments, const char *name);
/* Each value of a repeated option in turn, and NULL after the last. */
const char *option_text_at(const struct arguments *arguments, const char *name, size_t index);
/* A count, bytes, nanoseconds, or the position of a choice; `fallback` without a value. */
int64_t option_number(const struct arguments *arguments, const char *name, int64_t fallback);
enum table_format option_format(const struct arguments *arguments);
/* The row limit: --top, else `for_people` in a table and SIZE_MAX in CSV and JSON. */
size_t option_top(const struct arguments *arguments, size_t for_people);

enum command_group { GROUP_RECORD, GROUP_READ, GROUP_EXPLAIN, GROUP_EXCHANGE, GROUP_HELP };

struct command {
    const char *name;
    enum command_group group;
    const char *summary;     /* one line, lower case */
    const char *usage;       /* what follows "heapdb NAME"; one form a line */
    const char *description; /* plain paragraphs, wrapped at 80 columns */
    const char *examples;    /* one command a line, each optionally after a "# what it does" line */
    const struct option_spec *options;
    const struct option_spec *shared_options; /* a list that several commands take, or NULL */
    size_t min_operands, max_operands;        /* SIZE_MAX for any number */
    /* On false, `main` prints the message, if there is one, and exits with the error's status. */
    bool (*run)(const struct arguments *arguments, struct error *error);
};

#endif
