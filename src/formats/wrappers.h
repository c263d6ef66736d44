/* Compressed files and archives, as libarchive knows and reads them. */
#ifndef HEAPDB_FORMATS_WRAPPERS_H
#define HEAPDB_FORMATS_WRAPPERS_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum wrapper_kind { WRAPPER_NONE, WRAPPER_COMPRESSION, WRAPPER_ARCHIVE };

enum wrapper_kind wrapper_kind_of(const uint8_t *head, size_t size);

struct wrapper;

struct wrapper_entry {
    const char *name; /* valid until the next entry; NULL for compression; never use it as a path */
    bool is_file;     /* and no folder, link or device */
    int64_t size;     /* as the archive claims it, or 0 */
    int64_t modified_unix_ns; /* or 0 */
};

/* `file` is a regular file, and stays the caller's. `name` is for messages. */
bool wrapper_open(int file, const char *name, enum wrapper_kind kind, struct wrapper **wrapper,
                  struct error *error);
void wrapper_close(struct wrapper *wrapper);

/* How many wrappers it stands for: compression that was repeated is undone at once. */
unsigned wrapper_layers(const struct wrapper *wrapper);
bool wrapper_next(struct wrapper *wrapper, struct wrapper_entry *entry, bool *has_entry,
                  struct error *error);
/* Fills the buffer, unless the entry ends. */
bool wrapper_read(struct wrapper *wrapper, uint8_t *buffer, size_t capacity, size_t *size,
                  struct error *error);
/* Frees the room of what will not be read again. Only for a copy of our own. */
void wrapper_discard_what_was_read(struct wrapper *wrapper);
/* After an entry was read to its end into `copy`, which this reads. */
bool wrapper_verify(struct wrapper *wrapper, int copy, struct error *error);

#endif
