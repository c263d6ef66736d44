/* A mapped file can change under its reader, as when the next crash writes to the same name. */
#ifndef HEAPDB_DUMP_CORE_WATCH_H
#define HEAPDB_DUMP_CORE_WATCH_H

#include "dump/core.h"

/* Until the end of the watch, a page that is gone ends the program with one line, and not with
 * SIGBUS. The store's open transaction is then never committed. One watch at a time. */
void core_watch_begin(const struct core_source *source);
/* Fails if the dump was written to since the watch began. */
bool core_watch_check(const struct core_source *source, struct error *error);
void core_watch_end(void);

#endif
