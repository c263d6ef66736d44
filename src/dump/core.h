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

/* The program's arguments, each with its NUL, as far as they fit. Returns their size, and adds one
 * more NUL. */
size_t core_arguments(const struct dump_process *process, char *text, size_t capacity);

/* A core of the kernel or of gdb has only what the process changed of its mapped files. `core_open`
 * adds the libraries that it finds; the first of these fails unless that one was among them. The
 * second adds the assemblies. It fails without the core library, and notes any other that lacks. */
struct dump_runtime;
bool core_check_library(const struct dump_process *process, const char *path, struct error *error);
bool core_add_assemblies(struct dump_process *process, const struct dump_runtime *runtime,
                         struct error *error);

#endif
