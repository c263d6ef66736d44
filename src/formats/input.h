/* Opening whatever file a user names as a command's input. */
#ifndef HEAPDB_FORMATS_INPUT_H
#define HEAPDB_FORMATS_INPUT_H

#include "store/snapshot.h"

/* Opens a .heapdb file for reading, or another tool's file as a temporary store. */
bool input_open(const char *path, struct store **store, struct error *error);

/* Adds another tool's file to the store, and warns if it is incomplete. `label` may be NULL. */
bool input_import(const char *path, const char *label, struct store *store,
                  struct snapshot *snapshot, struct error *error);

#endif
