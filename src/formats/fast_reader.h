/* Reading "FastSerialization", the container of .gcdump files: little-endian numbers, counted
 * strings, and tagged objects that each start with a description of their type.
 *
 * The first failure sticks, and reads after it give zeros, so callers check once. */
#ifndef HEAPDB_FORMATS_FAST_READER_H
#define HEAPDB_FORMATS_FAST_READER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FAST_SIGNATURE "!FastSerialization.1"

enum fast_tag {
    TAG_NULL = 1,
    TAG_REFERENCE = 2, /* then the file offset of an earlier object */
    TAG_BEGIN = 4,
    TAG_END = 6,
    TAG_BYTE = 8,
    TAG_REGION = 12, /* then an index into the table of offsets at the file's end */
    TAG_STRING = 13,
};

struct fast_reader {
    const uint8_t *start, *at, *end;
    const char *problem; /* NULL until something fails */
};

struct fast_type {
    int32_t version, minimum_reader_version;
};

bool fast_has_signature(const uint8_t *data, size_t size);
void fast_fail(struct fast_reader *reader, const char *problem);

/* NULL on failure. */
const uint8_t *fast_bytes(struct fast_reader *reader, size_t size);
uint8_t fast_byte(struct fast_reader *reader);
int32_t fast_int32(struct fast_reader *reader);
int64_t fast_int64(struct fast_reader *reader);
float fast_float(struct fast_reader *reader);
/* A count of items, each of at least `item_size` bytes, that the rest of the file can hold. */
uint32_t fast_count(struct fast_reader *reader, size_t item_size);
/* As UTF-8, which the caller frees; NULL for a null string. */
char *fast_string(struct fast_reader *reader);

/* Reads the tag if it comes next. */
bool fast_accept(struct fast_reader *reader, enum fast_tag tag);
/* False for a null object, and on failure. */
bool fast_begin_object(struct fast_reader *reader, const char *type_name, struct fast_type *type);
void fast_end_object(struct fast_reader *reader);
/* Reads a region's index, and goes on after that region. */
void fast_skip_region(struct fast_reader *reader);

#endif
