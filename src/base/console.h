/* What people read on stderr, and text made safe for their terminal. */
#ifndef HEAPDB_BASE_CONSOLE_H
#define HEAPDB_BASE_CONSOLE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

/* One line on stderr: "heapdb: TEXT" or "heapdb: warning: TEXT". Control characters are escaped. */
void console_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void console_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints one line of prose and its newline, with control characters escaped. */
void console_line(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same, broken at spaces to fit a terminal. */
void console_paragraph(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A line that rewrites itself, only when stderr is a terminal and the work has run for a moment.
 * `total` is 0 when unknown. Cheap enough to call once a chunk. */
void console_progress(const char *activity, uint64_t done, uint64_t total);
void console_progress_end(void);
/* Whether that line is drawn at all. */
bool console_shows_progress(void);

/* Follows the terminal and NO_COLOR. */
bool console_has_colour(FILE *out);

enum console_style { STYLE_PLAIN, STYLE_BOLD, STYLE_FAINT, STYLE_RED, STYLE_GREEN, STYLE_YELLOW };
/* The sequence that switches to a style. */
const char *console_style(enum console_style style);
/* One line in bold, where there is colour. */
void console_heading(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The terminal's columns, or SIZE_MAX when `out` is not a terminal. */
size_t console_width(FILE *out);
/* Whether the user's locale promises a terminal that can draw more than ASCII. */
bool console_has_unicode(void);

/* Flushes, and fails if any write did. A closed pipe leaves an empty message. */
bool console_flush(FILE *out, struct error *error);

#endif
