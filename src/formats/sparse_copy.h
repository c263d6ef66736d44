/* A copy of what comes out of a pipe or an archive. It is open to its owner alone and has no name,
 * so nothing is left when we are killed. Its zeros take no room. */
#ifndef HEAPDB_FORMATS_SPARSE_COPY_H
#define HEAPDB_FORMATS_SPARSE_COPY_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct sparse_copy {
    int file; /* the caller closes it */
    uint64_t size;
    const char *name; /* of the source, for messages */
    const char *folder;
    uint64_t room_to_leave;
};

bool sparse_copy_open(const char *name, struct sparse_copy *copy, struct error *error);
/* Fails before the disk is full. */
bool sparse_copy_append(struct sparse_copy *copy, const uint8_t *data, size_t size,
                        struct error *error);
/* Sets the file's length to `size`, which counts the zeros at its end. */
bool sparse_copy_finish(const struct sparse_copy *copy, struct error *error);

#endif
