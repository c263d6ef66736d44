/* One page that works offline and stays under 5 MB: data as JSON, and the scripts in page/. */
#ifndef HEAPDB_PAGE_HTML_H
#define HEAPDB_PAGE_HTML_H

#include <stdio.h>

#include "analysis/leaks.h"

#define HTML_START "<!DOCTYPE html>\n<!-- Made by heapdb html. -->\n"

/* One or more snapshots of one process, oldest first. A recording that has none is given as one
 * blank snapshot whose id is UNMEASURED. */
struct html_input {
    const struct leak_input *items;
    const int64_t *unix_ns;
    size_t count;
};

/* False when heapdb was built without d3, so that pages have only their tables. */
bool html_has_charts(void);

/* The caller checks `out` for write errors. */
bool html_write(const struct html_input *input, FILE *out, struct error *error);

#endif
