/* The ELF file that holds the runtime: libcoreclr.so, or a single-file app's program. */
#ifndef HEAPDB_CORECLR_RUNTIME_LIBRARY_H
#define HEAPDB_CORECLR_RUNTIME_LIBRARY_H

#include "agent/coreclr/host/com.h"
#include "clr/layout.h"

/* `info` is any of the runtime's objects. NULL for a name that it does not export. */
void *runtime_library_symbol(const struct com_object *info, const char *name);

void runtime_library_open_layout(struct clr_layout *layout, const struct com_object *info,
                                 unsigned major_version);
/* Once the GC has started, and while the program runs. */
void runtime_library_add_gc(struct clr_layout *layout, const struct com_object *info);

#endif
