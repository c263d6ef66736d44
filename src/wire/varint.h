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

/* The same for values whose length the processor cannot guess, such as distances between objects.
 * It writes eight bytes at once, so it needs a little-endian machine. */
static inline uint8_t *varint_put_unforeseen(uint8_t *at, uint64_t value)
{
    if (value < 0x80 || __builtin_expect(value >> 56 != 0, 0))
        return varint_put(at, value);
    unsigned more = (unsigned)(63 - __builtin_clzll(value)) * 37 >> 8; /* divides by 7 */
    value = (value & 0xfffffff) | (value & 0xfffffff0000000) << 4;
    value = (value & 0x3fff00003fff) | (value & 0xfffc0000fffc000) << 2;
    value = (value & 0x7f007f007f007f) | (value & 0x3f803f803f803f80) << 1;
    value |= UINT64_C(0x8080808080808080) >> (64 - 8 * more);
    __builtin_memcpy(at, &value, sizeof value);
    return at + more + 1;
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
