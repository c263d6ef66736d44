/* Which version a runtime is. No one sign of that is in every kind of dump. */
#ifndef HEAPDB_DUMP_RUNTIME_VERSION_H
#define HEAPDB_DUMP_RUNTIME_VERSION_H

#include "dump/runtime.h"

/* Sets both of the runtime's versions, or leaves them 0 and empty. `folder_version` is the name of
 * the folder in which it is installed, or empty. */
void runtime_version_find(struct dump_runtime *runtime, const char *folder_version);

#endif
