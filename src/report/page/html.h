/* One page that works offline and stays under 5 MB: data as JSON, and the scripts in page/. */
#ifndef HEAPDB_PAGE_HTML_H
#define HEAPDB_PAGE_HTML_H

#include <stdio.h>

#include "analysis/leaks.h"

#define HTML_START "<!DOCTYPE html>\n<!-- Made by heapdb html. -->\n"

/* What the verdict at the top of the page is about; see `struct diagnosis`. */
struct html_verdict {
    size_t warm_up_count;
    int64_t watched_ns;
};

/* One or more snapshots of one process, oldest first. A recording that has none is given as one
 * blank snapshot whose id is UNMEASURED. */
struct html_input {
    const struct leak_input *items;
    const int64_t *unix_ns;
    size_t count;
    bool needs_folders; /* to tell files of one name apart */
    struct html_verdict verdict;
};

/* The caller checks `out` for write errors. */
bool html_write(const struct html_input *input, FILE *out, struct error *error);

#endif
