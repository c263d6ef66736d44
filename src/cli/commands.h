/* All the commands. */
#ifndef HEAPDB_CLI_COMMANDS_H
#define HEAPDB_CLI_COMMANDS_H

#include "cli/command.h"

/* By name, and ended by NULL. */
extern const struct command *const commands[];

/* Fails with a suggestion for a mistyped name. */
bool command_find(const char *name, const struct command **command, struct error *error);

/* The title of each `enum command_group`, ended by NULL. */
extern const char *const command_group_titles[];

#endif
