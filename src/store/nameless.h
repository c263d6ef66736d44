/* Reading a recording that has no name on any disk, which SQLite would need to open it. */
#ifndef HEAPDB_STORE_NAMELESS_H
#define HEAPDB_STORE_NAMELESS_H

#include "store/store.h"

/* As STORE_READ. `file` is a regular file that nobody writes to, and may be closed afterwards. */
bool store_open_nameless(const char *name, int file, struct store **store, struct error *error);

#endif
