#include "cli/commands.h"
#include "cli/manual.h"
#include "cli/usage.h"

static bool run(const struct arguments *arguments, struct error *error)
{
    const struct command *command;
    if (option_given(arguments, "man"))
        manual_print(stdout);
    else if (arguments->operand_count == 0)
        usage_print_overview(stdout);
    else if (command_find(arguments->operands[0], &command, error))
        usage_print_command(stdout, command);
    else
        return false;
    return true;
}

static const struct option_spec options[] = {
    {.name = "man", .help = "print the source of the man page"},
    {0},
};

const struct command help_command = {
    .name = "help",
    .group = GROUP_HELP,
    .summary = "explain a command",
    .usage = "[COMMAND]",
    .description = "Without COMMAND, lists all commands.",
    .examples = "heapdb help collect\n"
                "# the whole manual, where it is not installed\n"
                "heapdb help --man | man -l -",
    .options = options,
    .max_operands = 1,
    .run = run,
};
