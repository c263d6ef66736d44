/* Writing "FastSerialization" (fast_reader.h) to a stream, which keeps any write error. */
#ifndef HEAPDB_FORMATS_FAST_WRITER_H
#define HEAPDB_FORMATS_FAST_WRITER_H

#include <stdio.h>

#include "formats/fast_reader.h"

struct fast_writer {
    FILE *out;
    uint64_t offset;
};

void fast_put_bytes(struct fast_writer *writer, const void *bytes, size_t size);
void fast_put_byte(struct fast_writer *writer, uint8_t value);
void fast_put_int32(struct fast_writer *writer, uint32_t value);
void fast_put_int64(struct fast_writer *writer, uint64_t value);
void fast_put_float(struct fast_writer *writer, float value);
/* Takes UTF-8, or NULL. */
void fast_put_string(struct fast_writer *writer, const char *text);

/* TAG_END ends the object. */
void fast_put_begin(struct fast_writer *writer, const char *type_name, struct fast_type type);
/* Follows the one top object. */
void fast_put_trailer(struct fast_writer *writer);

#endif
