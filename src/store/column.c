#include "store/column.h"

#include <string.h>

#include "base/cpu.h"
#include "wire/varint.h"

enum {
    MAX_WIDTH = 56, /* so that a value lies within the eight bytes at its first */
    HAS_SHIFT = 0x40,
    HAS_PATCHES = 0x80,
};

static size_t block_size(size_t left)
{
    return left < COLUMN_BLOCK ? left : COLUMN_BLOCK;
}

/* `lengths[n]` values have n bits. */
static unsigned cheapest_width(const uint16_t *lengths, unsigned longest, size_t count)
{
    /* `patch_bytes[w]`: the varint bytes that width w leaves, each holding seven more bits. */
    size_t patch_bytes[64 + 8] = {0}, longer = 0, least = SIZE_MAX;
    unsigned best = 0;
    for (unsigned width = longest + 1; width-- > 0; longer += lengths[width]) {
        patch_bytes[width] = longer + patch_bytes[width + 7];
        size_t bits = count * width + 8 * (longer + patch_bytes[width]);
        if (width <= MAX_WIDTH && bits < least) {
            least = bits;
            best = width;
        }
    }
    return best;
}

static uint8_t *pack(uint8_t *at, const uint64_t *values, size_t count, unsigned width)
{
    uint64_t mask = ((uint64_t)1 << width) - 1, pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < count; i++) {
        pending |= (values[i] & mask) << bits;
        bits += width;
        memcpy(at, &pending, sizeof pending);
        at += bits / 8;
        pending >>= bits & ~7U;
        bits %= 8;
    }
    return at + (bits > 0);
}

static uint8_t *put_patches(uint8_t *at, const uint64_t *values, size_t count, unsigned width)
{
    uint8_t *extra_count = at++;
    size_t patches = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] >> width) {
            *at++ = (uint8_t)i;
            at = varint_put(at, values[i] >> width);
            patches++;
        }
    }
    *extra_count = (uint8_t)(patches - 1);
    return at;
}

/* Neighbours are counted apart, as they are often alike and would each wait for the one before. */
static void count_lengths(const uint64_t *values, size_t count, unsigned longest, uint16_t *lengths)
{
    uint8_t tallies[4][65] = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        tallies[i % 4][bit_length(values[i])]++;
    for (unsigned n = 0; n <= longest; n++)
        lengths[n] = (uint16_t)(tallies[0][n] + tallies[1][n] + tallies[2][n] + tallies[3][n]);
}

static uint8_t *put_block(uint8_t *at, const uint64_t *values, size_t count)
{
    uint64_t base = values[0], differing = 0;
    if (memcmp(values, values + 1, (count - 1) * sizeof *values) == 0) {
        *at++ = 0;
        return varint_put(at, base);
    }
    for (size_t i = 0; i < count; i++) {
        base = values[i] < base ? values[i] : base;
        differing |= values[i] ^ values[0];
    }
    unsigned shift = (unsigned)__builtin_ctzll(differing);
    uint64_t reduced[COLUMN_BLOCK], all_bits = 0;
    for (size_t i = 0; i < count; i++) {
        reduced[i] = (values[i] - base) >> shift;
        all_bits |= reduced[i];
    }
    unsigned longest = bit_length(all_bits);
    uint16_t lengths[65];
    count_lengths(reduced, count, longest, lengths);
    unsigned width = cheapest_width(lengths, longest, count);
    *at++ = (uint8_t)(width | (shift ? HAS_SHIFT : 0) | (longest > width ? HAS_PATCHES : 0));
    at = varint_put(at, base);
    if (shift)
        *at++ = (uint8_t)shift;
    if (width)
        at = pack(at, reduced, count, width);
    return longest > width ? put_patches(at, reduced, count, width) : at;
}

/* With the count known, the compiler can use vectors. */
FOR_AVX2 static uint8_t *put_whole_block(uint8_t *at, const uint64_t *values)
{
    return put_block(at, values, COLUMN_BLOCK);
}

uint8_t *column_put(uint8_t *at, const uint64_t *values, size_t count)
{
    for (size_t done = 0; done < count; done += COLUMN_BLOCK)
        at = cpu_has_avx2 && count - done >= COLUMN_BLOCK
                 ? put_whole_block(at, values + done)
                 : put_block(at, values + done, block_size(count - done));
    return at;
}

static bool get_byte(const uint8_t **at, const uint8_t *end, unsigned *byte)
{
    if (*at == end)
        return false;
    *byte = *(*at)++;
    return true;
}

static bool get_patches(const uint8_t **at, const uint8_t *end, uint64_t *values, size_t count,
                        unsigned shift)
{
    unsigned extra_count, index;
    uint64_t high;
    if (shift > 63 || !get_byte(at, end, &extra_count))
        return false;
    for (unsigned i = 0; i <= extra_count; i++) {
        if (!get_byte(at, end, &index) || index >= count || !varint_get(at, end, &high))
            return false;
        values[index] += high << shift;
    }
    return true;
}

static bool get_block(const uint8_t **at, const uint8_t *end, uint64_t *values, size_t count)
{
    unsigned head, shift = 0;
    uint64_t base;
    if (!get_byte(at, end, &head) || !varint_get(at, end, &base) ||
        ((head & HAS_SHIFT) && !get_byte(at, end, &shift)))
        return false;
    unsigned width = head % HAS_SHIFT;
    size_t size = (count * width + 7) / 8;
    if (width > MAX_WIDTH || shift > 63 || size > (size_t)(end - *at))
        return false;
    if (width == 0) {
        for (size_t i = 0; i < count; i++)
            values[i] = base;
    } else {
        uint8_t padded[COLUMN_BLOCK * MAX_WIDTH / 8 + sizeof(uint64_t)];
        memset(mempcpy(padded, *at, size), 0, sizeof(uint64_t));
        uint64_t mask = ((uint64_t)1 << width) - 1, word;
        for (size_t i = 0, bit = 0; i < count; i++, bit += width) {
            memcpy(&word, padded + bit / 8, sizeof word);
            values[i] = base + ((word >> bit % 8 & mask) << shift);
        }
    }
    *at += size;
    return !(head & HAS_PATCHES) || get_patches(at, end, values, count, width + shift);
}

FOR_AVX2 static bool get_whole_block(const uint8_t **at, const uint8_t *end, uint64_t *values)
{
    return get_block(at, end, values, COLUMN_BLOCK);
}

bool column_get(const uint8_t **at, const uint8_t *end, uint64_t *values, size_t count)
{
    for (size_t done = 0; done < count; done += COLUMN_BLOCK)
        if (!(cpu_has_avx2 && count - done >= COLUMN_BLOCK
                  ? get_whole_block(at, end, values + done)
                  : get_block(at, end, values + done, block_size(count - done))))
            return false;
    return true;
}
