/* Parsing a command's words in GNU style: options anywhere, abbreviated or bundled, until `--`. */
#ifndef HEAPDB_CLI_ARGUMENTS_H
#define HEAPDB_CLI_ARGUMENTS_H

#include "cli/command.h"

/* A command's own options, then its shared ones, then --help; NULL after the last. */
const struct option_spec *command_option(const struct command *command, size_t index);

/* `words` follow the command's name and end with NULL. Free the result, also on failure. */
bool arguments_parse(const struct command *command, char **words, struct arguments *arguments,
                     struct error *error);
void arguments_free(struct arguments *arguments);

#endif
