/* A chart of one line, for a terminal. */
#ifndef HEAPDB_REPORT_SPARKLINE_H
#define HEAPDB_REPORT_SPARKLINE_H

#include <stdint.h>
#include <stdio.h>

/* What a cell shows of the sizes that share it. */
enum sparkline_kind { SPARKLINE_PEAKS, SPARKLINE_MEANS };

/* Draws the cells on a scale from the lowest to the highest, and names those two. A negative size
 * leaves a gap; nothing is printed if all do. */
void sparkline_print(FILE *out, const char *title, enum sparkline_kind kind, const int64_t *bytes,
                     size_t count, size_t width);

#endif
