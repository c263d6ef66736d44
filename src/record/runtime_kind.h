/* Telling which runtime a process has, from what it has mapped and from its executable. */
#ifndef HEAPDB_RECORD_RUNTIME_KIND_H
#define HEAPDB_RECORD_RUNTIME_KIND_H

#include "record/process.h"

/* Fills in `runtime` and the fields after it. */
void runtime_kind_detect(struct process *process);

/* The same from the path of one file that it has loaded. */
void runtime_kind_note_file(const char *path, struct process *process);

/* Whether the executable at `path` asks for musl's dynamic linker. */
bool executable_needs_musl(const char *path);

#endif
