/* An ELF core file as a process that stands still. */
#ifndef HEAPDB_DUMP_CORE_H
#define HEAPDB_DUMP_CORE_H

#include "base/error.h"
#include "dump/process.h"

struct core_source {
    const char *name; /* for messages */
    int file;         /* a regular file; it stays the caller's */
    int64_t modified_unix_ns;
    const char *sysroot; /* where the process's own files are; NULL for "/" */
};

/* Whether a file that starts so is an ELF core, of any machine. It takes 18 bytes to tell. */
bool core_has_signature(const uint8_t *head, size_t size);

bool core_open(const struct core_source *source, struct dump_process **process,
               struct error *error);
/* Takes NULL. */
void core_close(struct dump_process *process);

#endif
