/* Arrays with an entry for each object, and knowing beforehand whether they will fit. */
#ifndef HEAPDB_ANALYSIS_MEMORY_H
#define HEAPDB_ANALYSIS_MEMORY_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "base/memory_limit.h"

/* What this process can still get: the least that the machine, its group and its own limits allow.
 */
uint64_t memory_available(const struct memory_group *group);

/* Refuses, naming both amounts, when `bytes` more are not to be had. */
bool memory_require(uint64_t bytes, uint64_t object_count, struct error *error);

/* The same for arrays from `memory_large`. Where they do not fit in memory but on the cache's disk,
 * it warns in place of refusing, and from then on such arrays are mapped files. */
bool memory_plan(uint64_t bytes, uint64_t object_count, struct error *error);
/* As `memory_array`, but ended by `memory_large_free`, which takes NULL. */
void *memory_large(size_t count, size_t item_size);
void memory_large_free(void *array);
/* Takes such an array out of resident memory, into a file in the cache's folder; what is read again
 * comes back. Gives its new address. A small one, or one that finds no room there, stays. Takes
 * NULL. */
void *memory_set_aside(void *array);
/* Gives back what lies past the first `size` bytes. Takes NULL. */
void memory_large_shorten(void *array, size_t size);

/* Zeroed, and on huge pages where it is large, as graph walks jump about. Ended by `free`. */
void *memory_array(size_t count, size_t item_size);

static inline size_t bits_size(size_t bit_count)
{
    return (bit_count / 64 + 1) * sizeof(uint64_t);
}

static inline uint64_t *bits_new(size_t bit_count)
{
    return memory_array(bits_size(bit_count), 1);
}

static inline bool bits_get(const uint64_t *bits, size_t index)
{
    return bits[index / 64] >> (index % 64) & 1;
}

static inline __attribute__((always_inline)) void bits_expect(const uint64_t *bits, size_t index)
{
    __builtin_prefetch(&bits[index / 64]);
}

static inline void bits_set(uint64_t *bits, size_t index)
{
    bits[index / 64] |= UINT64_C(1) << (index % 64);
}

static inline void bits_clear(uint64_t *bits, size_t index)
{
    bits[index / 64] &= ~(UINT64_C(1) << (index % 64));
}

/* Moves `*index` on to the next bit that is set. False when there is none; none is past `last`. */
static inline bool bits_advance(const uint64_t *bits, uint32_t last, uint32_t *index)
{
    for (size_t at = (size_t)*index + 1; at <= last; at = (at | 63) + 1) {
        uint64_t word = bits[at / 64] >> (at % 64);
        if (word) {
            *index = (uint32_t)at + (uint32_t)__builtin_ctzll(word);
            return true;
        }
    }
    return false;
}

#endif
