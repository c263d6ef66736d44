/* Bytes gathered in memory. Zero-initialise. A lack of memory sticks, so callers check once. */
#ifndef HEAPDB_FORMATS_BUFFER_H
#define HEAPDB_FORMATS_BUFFER_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct buffer {
    uint8_t *data; /* the caller frees it */
    size_t size, capacity;
    bool has_failed;
};

void buffer_add(struct buffer *buffer, const void *bytes, size_t size);
/* The low `size` bytes, little-endian. */
void buffer_add_number(struct buffer *buffer, uint64_t value, size_t size);
bool buffer_check(const struct buffer *buffer, struct error *error);

#endif
