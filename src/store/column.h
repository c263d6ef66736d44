/* A column of unsigned numbers, in blocks. Each block is bit-packed above its least value, at the
 * width that suits most of its values; the others get their high bits as varints. */
#ifndef HEAPDB_STORE_COLUMN_H
#define HEAPDB_STORE_COLUMN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { COLUMN_BLOCK = 256 };

/* The room that `column_put` needs, a little of it only while it writes. */
#define COLUMN_CAPACITY(count) (((size_t)(count) / COLUMN_BLOCK + 1) * (COLUMN_BLOCK * 11 + 32))

/* Unchecked: the caller has reserved COLUMN_CAPACITY(count) bytes. Returns the end. */
uint8_t *column_put(uint8_t *at, const uint64_t *values, size_t count);
/* Advances `*at`. False when the column is cut off or malformed. */
bool column_get(const uint8_t **at, const uint8_t *end, uint64_t *values, size_t count);

static inline unsigned bit_length(uint64_t value)
{
    return 64 - (value ? (unsigned)__builtin_clzll(value) : 64);
}

#endif
