/* Reading a file of any kind that `inputs_find` gives. */
#ifndef HEAPDB_FORMATS_INPUT_H
#define HEAPDB_FORMATS_INPUT_H

#include "dump/core_import.h"
#include "formats/inputs.h"

struct input_request {
    enum dump_depth depth; /* other files are read whole */
    const char *label;     /* or NULL */
};

/* Where the mapped files of all dumps from now on are. The text stays the caller's. */
void input_set_sysroot(const char *folder);

/* Opens a recording for reading, or another tool's file as a temporary store. Once for each input;
 * the store outlives it. */
bool input_open(struct input *input, enum dump_depth depth, struct store **store,
                struct error *error);

/* Adds another tool's file to the store, and warns if it is incomplete. */
bool input_import(const struct input *input, const struct input_request *request,
                  struct store *store, struct snapshot *snapshot, struct error *error);

#endif
