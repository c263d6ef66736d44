/* A stack tree in the formats of flame-graph tools. The caller checks `out` for write errors. */
#ifndef HEAPDB_FORMATS_STACK_EXPORT_H
#define HEAPDB_FORMATS_STACK_EXPORT_H

#include <stdio.h>

#include "formats/stack_tree.h"

/* One line a stack: "outer;inner bytes". */
bool folded_write(const struct stack_tree *tree, FILE *out, struct error *error);

struct pprof_header {
    const char *count_type, *bytes_type; /* as Go names them: "alloc_objects", "alloc_space" */
    const char *comment;
    int64_t unix_ns;
};

/* A gzipped perftools.profiles.Profile. */
bool pprof_write(const struct stack_tree *tree, const struct pprof_header *header, FILE *out,
                 struct error *error);

#endif
