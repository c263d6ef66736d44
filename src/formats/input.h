/* Opening whatever file a user names as a command's input. */
#ifndef HEAPDB_FORMATS_INPUT_H
#define HEAPDB_FORMATS_INPUT_H

#include "store/store.h"

/* Opens a .heapdb file for reading, or another tool's file as a temporary store. */
bool input_open(const char *path, struct store **store, struct error *error);

#endif
