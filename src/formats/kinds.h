/* What a file is, by its first bytes. */
#ifndef HEAPDB_FORMATS_KINDS_H
#define HEAPDB_FORMATS_KINDS_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Of the files in an archive that cannot be read, that of the latest kind is explained. */
enum file_kind {
    FILE_UNKNOWN,
    FILE_PROGRAM,
    FILE_EMPTY,
    /* These tell of a heap, but cannot be read. */
    FILE_NETTRACE,
    FILE_MONO_LOG,
    FILE_WINDOWS_DUMP,
    FILE_MACOS_DUMP,
    /* These can. */
    FILE_RECORDING,
    FILE_GCDUMP,
    FILE_CORE,
};

enum { FILE_FIRST_OF_A_HEAP = FILE_NETTRACE, FILE_FIRST_READABLE = FILE_RECORDING };

enum file_kind file_kind_of(const uint8_t *head, size_t size);

/* Says what a file that cannot be read is, and the way on. False. */
bool file_kind_refuse(enum file_kind kind, const char *name, struct error *error);

#endif
