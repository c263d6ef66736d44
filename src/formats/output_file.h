/* A file that a command writes: it appears whole or not at all, and replaces nothing by mistake. */
#ifndef HEAPDB_FORMATS_OUTPUT_FILE_H
#define HEAPDB_FORMATS_OUTPUT_FILE_H

#include <stdio.h>

#include "store/store.h"

struct output_request {
    const char *path;            /* "-" is stdout */
    struct store *const *inputs; /* never replaced */
    size_t input_count;
    bool may_replace;      /* --force */
    const char *own_start; /* a file that starts with this text may be replaced anyway; or NULL */
};

struct output_file {
    FILE *stream;
    char *path;
    char *draft_path; /* NULL when writing straight to stdout, a device or a pipe */
};

/* A name in the current folder: the input's, with `suffix` for extensions such as .gcdump or
 * .dmp.gz. The caller frees it; NULL without memory. */
char *output_name_after(const char *operand, const char *suffix);

/* One at a time. A new file has mode 0600, as it tells as much as a recording. */
bool output_file_open(const struct output_request *request, struct output_file *file,
                      struct error *error);
/* Puts the file in place if `is_whole`, and else removes it and leaves `error` as it is. */
bool output_file_close(struct output_file *file, bool is_whole, struct error *error);

#endif
