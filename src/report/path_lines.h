/* A path as people read it. */
#ifndef HEAPDB_REPORT_PATH_LINES_H
#define HEAPDB_REPORT_PATH_LINES_H

#include <stdio.h>

#include "analysis/path.h"

/* The short form starts at the path's owner, has one line for a collection or a delegate, folds
 * runs of the framework's steps, and shortens names. `is_full` gives every step, with full names.
 */
void path_print(FILE *out, const struct path *path, int indent, bool is_full);

/* A line of either form, never cut, in three pieces: the middle one spells `class`. */
struct path_line {
    struct label lead, spelling, rest;
    const char *class; /* or NULL, and then `lead` is all */
};
typedef void path_line_visitor(void *context, const struct path_line *line);
void path_visit_lines(const struct path *path, bool is_full, path_line_visitor *visit,
                      void *context);

/* The short form without its figures: the same for paths that read alike. The caller frees it.
 * NULL without memory. */
char *path_gist(const struct path *path);

/* One escaped line, cut in its middle to fit the terminal, or a sensible width in a pipe. */
void print_fitted(FILE *out, int indent, const char *text, const char *suffix, bool is_heading);

#endif
