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

/* The least value has no bits, so fewer than 256 are longer than any width. */
static size_t count_longer(const uint8_t *lengths, size_t count, uint8_t width)
{
    uint8_t longer = 0;
    for (size_t i = 0; i < count; i++)
        longer = (uint8_t)(longer + ((int8_t)lengths[i] > (int8_t)width));
    return longer;
}

/* `lengths` are those of the values, in bits. */
static unsigned cheapest_width(const uint8_t *lengths, unsigned longest, size_t count)
{
    /* `patch_bytes[w]`: the varint bytes that width w leaves, each holding seven more bits. */
    uint16_t patch_bytes[64 + 8] = {0};
    size_t least = SIZE_MAX;
    unsigned best = 0;
    for (unsigned width = longest + 1; width-- > 0;) {
        size_t longer = width < longest ? count_longer(lengths, count, (uint8_t)width) : 0;
        /* At this width or below, each of those takes its own bits and a byte for its index. */
        if (longer * (width + 1 + 8) >= least)
            break;
        patch_bytes[width] = (uint16_t)(longer + patch_bytes[width + 7]);
        size_t bits = count * width + 8 * (longer + patch_bytes[width]);
        if (width <= MAX_WIDTH && bits < least) {
            least = bits;
            best = width;
        }
    }
    return best;
}

/* Each step waits for the one before, so it takes `group` values at once. That divides `count`. */
static inline void pack_in_groups(uint8_t *at, const uint64_t *values, size_t count, unsigned width,
                                  unsigned group)
{
    uint64_t mask = ((uint64_t)1 << width) - 1, pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; i + group <= count; i += group) {
        uint64_t joined = 0;
#pragma GCC unroll 4
        for (unsigned member = group; member-- > 0;)
            joined = joined << width | (values[i + member] & mask);
        pending |= joined << bits;
        bits += width * group;
        memcpy(at, &pending, sizeof pending);
        at += bits / 8;
        pending >>= bits & ~7U;
        bits %= 8;
    }
}

static uint8_t *pack(uint8_t *at, const uint64_t *values, size_t count, unsigned width)
{
    if (count % 4 == 0 && width <= MAX_WIDTH / 4)
        pack_in_groups(at, values, count, width, 4);
    else if (count % 2 == 0 && width <= MAX_WIDTH / 2)
        pack_in_groups(at, values, count, width, 2);
    else
        pack_in_groups(at, values, count, width, 1);
    return at + (count * width + 7) / 8;
}

static uint8_t *put_patches(uint8_t *at, const uint64_t *values, size_t count, unsigned width)
{
    /* Found without a branch, as nothing tells which values they are. */
    uint8_t indexes[COLUMN_BLOCK];
    size_t patches = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        indexes[patches] = (uint8_t)i;
        patches += values[i] >> width != 0;
    }
    *at++ = (uint8_t)(patches - 1);
    for (size_t i = 0; i < patches; i++) {
        *at++ = indexes[i];
        at = varint_put(at, values[indexes[i]] >> width);
    }
    return at;
}

/* `all_bits` are those that any value has. Vectors compare short numbers much faster. */
static uint64_t least_of(const uint64_t *values, size_t count, uint64_t all_bits)
{
    if (all_bits <= UINT32_MAX) {
        uint32_t least = UINT32_MAX;
        for (size_t i = 0; i < count; i++)
            least = (uint32_t)values[i] < least ? (uint32_t)values[i] : least;
        return least;
    }
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        least = values[i] < least ? values[i] : least;
    return least;
}

static void measure_lengths(const uint64_t *restrict values, size_t count, unsigned longest,
                            uint8_t *restrict lengths)
{
    if (longest == 1) {
        for (size_t i = 0; i < count; i++)
            lengths[i] = (uint8_t)values[i];
        return;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        lengths[i] = (uint8_t)bit_length(values[i]);
}

static uint8_t *put_block(uint8_t *at, const uint64_t *values, size_t count)
{
    if (memcmp(values, values + 1, (count - 1) * sizeof *values) == 0) {
        *at++ = 0;
        return varint_put(at, values[0]);
    }
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= values[i] ^ values[0];
    uint64_t base = least_of(values, count, differing | values[0]);
    unsigned shift = (unsigned)__builtin_ctzll(differing);
    uint64_t reduced[COLUMN_BLOCK], all_bits = 0;
    for (size_t i = 0; i < count; i++) {
        reduced[i] = (values[i] - base) >> shift;
        all_bits |= reduced[i];
    }
    unsigned longest = bit_length(all_bits);
    uint8_t lengths[COLUMN_BLOCK];
    measure_lengths(reduced, count, longest, lengths);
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

/* What a block says of its values before their bits. */
struct block_head {
    uint64_t base;
    unsigned width, shift;
};

typedef uint64_t four_values __attribute__((vector_size(4 * sizeof(uint64_t))));

/* The bits from that one on, of which at least MAX_WIDTH are right. */
static uint64_t bits_from(const uint8_t *packed, size_t bit)
{
    uint64_t word;
    memcpy(&word, packed + bit / 8, sizeof word);
    return word >> bit % 8;
}

/* Reads up to eight bytes past the values. */
static void unpack(const uint8_t *packed, struct block_head head, uint64_t *values, size_t count)
{
    uint64_t width = head.width, mask = ((uint64_t)1 << width) - 1;
    size_t done = 0;
    for (; width <= MAX_WIDTH / 4 && done + 4 <= count; done += 4) {
        uint64_t word = bits_from(packed, done * width);
        four_values four =
            (four_values){word, word, word, word} >> (four_values){0, width, 2 * width, 3 * width};
        four = ((four & mask) << head.shift) + head.base;
        memcpy(values + done, &four, sizeof four);
    }
    for (; width <= MAX_WIDTH / 2 && done + 4 <= count; done += 4) {
        uint64_t low = bits_from(packed, done * width),
                 high = bits_from(packed, (done + 2) * width);
        four_values four = (four_values){low, low, high, high} >> (four_values){0, width, 0, width};
        four = ((four & mask) << head.shift) + head.base;
        memcpy(values + done, &four, sizeof four);
    }
    for (; done < count; done++)
        values[done] = head.base + ((bits_from(packed, done * width) & mask) << head.shift);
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
        unpack(padded, (struct block_head){base, width, shift}, values, count);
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
