/* The folder that stands for the root of a dumped process's files. The paths come from the dump, so
 * nothing but a regular file inside that folder is ever opened. */
#ifndef HEAPDB_DUMP_SYSROOT_H
#define HEAPDB_DUMP_SYSROOT_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* A file mapped for reading. Zeros follow it up to `padded_size`, as they do in any process. */
struct sysroot_file {
    const uint8_t *bytes; /* NULL if there is no such file */
    size_t size, padded_size;
};

/* NULL stands for "/". */
bool sysroot_check(const char *sysroot, struct error *error);

/* In a folder that was given, a file that is not at its path is also looked for without that path's
 * first folders: /app/Shop.dll may be app/Shop.dll or Shop.dll. */
struct sysroot_file sysroot_map(const char *sysroot, const char *path);
void sysroot_unmap(struct sysroot_file *file);

#endif
