/* Unsigned LEB128, and the zigzag mapping that keeps small negative numbers short. */
#ifndef HEAPDB_WIRE_VARINT_H
#define HEAPDB_WIRE_VARINT_H

#include <stdbool.h>
#include <stdint.h>

enum { VARINT_MAX_SIZE = 10 };

/* Unchecked: the caller has reserved VARINT_MAX_SIZE bytes. Returns the end. */
static inline uint8_t *varint_put(uint8_t *at, uint64_t value)
{
    while (__builtin_expect(value >= 0x80, 0)) {
        *at++ = (uint8_t)(value | 0x80);
        value >>= 7;
    }
    *at++ = (uint8_t)value;
    return at;
}

enum { VARINT_SHORT_LIMIT = 1 << 14 };

/* The same without a branch, for a value below VARINT_SHORT_LIMIT. */
static inline uint8_t *varint_put_short(uint8_t *at, uint32_t value)
{
    uint32_t is_long = value >= 0x80;
    at[0] = (uint8_t)(value | is_long << 7);
    at[1] = (uint8_t)(value >> 7);
    return at + 1 + is_long;
}

/* Advances `*at`. False when the number is cut off or too long. */
static inline bool varint_get(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *value = sum;
            return true;
        }
    }
    return false;
}

static inline uint64_t zigzag_encode(int64_t value)
{
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t zigzag_decode(uint64_t value)
{
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

#endif
