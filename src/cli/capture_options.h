/* The options that `collect` and `record` share. */
#ifndef HEAPDB_CLI_CAPTURE_OPTIONS_H
#define HEAPDB_CLI_CAPTURE_OPTIONS_H

#include "cli/command.h"
#include "record/options.h"

extern const struct option_spec capture_option_specs[];

/* The caller frees `options->metadata`, also after a failure. */
bool capture_options_read(const struct arguments *arguments, struct capture_options *options,
                          struct error *error);

/* A word as it must be typed into a shell. */
struct shell_word {
    char text[2048];
};
struct shell_word shell_word(const char *word);

#endif
