/* What --help prints. */
#ifndef HEAPDB_CLI_USAGE_H
#define HEAPDB_CLI_USAGE_H

#include "cli/command.h"

/* Shared with the man page; in the form of a command's `summary`, `description` and `examples`. */
extern const char usage_summary[], usage_description[], usage_examples[];

void usage_print_overview(FILE *out);
void usage_print_command(FILE *out, const struct command *command);

/* Steps through a list such as a command's `usage` or a choice's words:
 * `for (struct piece line = {.rest = text}; piece_next(&line, "\n");)`. */
struct piece {
    const char *rest;
    const char *text;
    int size;
};
bool piece_next(struct piece *piece, const char *separators);

/* "-o, --output FILE" */
struct option_label {
    char text[160];
};
struct option_label option_label(const struct option_spec *spec);

#endif
