/* A chart of one line, for a terminal. */
#ifndef HEAPDB_REPORT_SPARKLINE_H
#define HEAPDB_REPORT_SPARKLINE_H

#include <stdint.h>
#include <stdio.h>

/* Draws sizes from the lowest to the highest, and names those two. Where several share a cell, it
 * shows their highest. A negative size leaves a gap; nothing is printed if all do. */
void sparkline_print(FILE *out, const char *title, const int64_t *bytes, size_t count,
                     size_t width);

#endif
