#include "cli/commands.h"
#include "cli/usage.h"

static bool run(const struct arguments *arguments, struct error *error)
{
    const struct command *command;
    if (arguments->operand_count == 0)
        usage_print_overview(stdout);
    else if (command_find(arguments->operands[0], &command, error))
        usage_print_command(stdout, command);
    else
        return false;
    return true;
}

const struct command help_command = {
    .name = "help",
    .group = GROUP_HELP,
    .summary = "explain a command",
    .usage = "[COMMAND]",
    .description = "Without COMMAND, lists all commands.",
    .examples = "heapdb help collect",
    .max_operands = 1,
    .run = run,
};
