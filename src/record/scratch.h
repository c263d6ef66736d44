/* Room for work in progress: memory up to a budget, then nameless files beside the output, as the
 * temporary folder may itself be memory. */
#ifndef HEAPDB_RECORD_SCRATCH_H
#define HEAPDB_RECORD_SCRATCH_H

#include <stddef.h>

#include "base/error.h"

struct scratch {
    const char *folder;
    size_t memory_left;
};

struct scratch_block {
    void *data; /* zeroed at first */
    size_t size;
    bool is_memory;
};

bool scratch_allocate(struct scratch *scratch, size_t size, struct scratch_block *block,
                      struct error *error);
/* Takes a zeroed block. */
void scratch_free(struct scratch *scratch, struct scratch_block *block);

/* For work that has no output to lie beside. */
const char *scratch_temporary_folder(void);

/* An owner-only file that is gone when it is closed. */
bool scratch_open_file(const char *folder, int *fd, struct error *error);
/* Explains an errno from such a file. False. */
bool scratch_fail(const char *folder, int cause, struct error *error);

#endif
