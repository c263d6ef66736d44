/* Lines from a terminal: with editing, history and completion where libedit is built in. */
#ifndef HEAPDB_CLI_LINE_EDITOR_H
#define HEAPDB_CLI_LINE_EDITOR_H

#include "base/map.h"

struct line_editor;

/* Tab completes the keys of `words`, which may change between lines. NULL without memory. */
struct line_editor *line_editor_open(const struct map *words);
void line_editor_close(struct line_editor *editor);

/* The line holds until the next call. NULL at the end of input, or when a signal interrupts. */
const char *line_editor_read(struct line_editor *editor, const char *prompt);

#endif
