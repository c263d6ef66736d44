/* Writing an object's words as the pairs of wire/values.h. That is most of what values add to the
 * pause, so a pair takes one byte shuffle and no branch. All but `word_packer_prepare` may run
 * while the world is stopped. */
#ifndef HEAPDB_AGENT_WORD_PACKER_H
#define HEAPDB_AGENT_WORD_PACKER_H

#include "agent/system.h"
#include "wire/values.h"

#if defined(__x86_64__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

struct word_packer {
    /* By a pair's first byte: where the bytes that follow it come from, and the pair's size. */
    _Alignas(16) uint8_t shuffles[UINT8_MAX + 1][PAIR_UNITS * 2];
    uint8_t sizes[UINT8_MAX + 1];
    uint8_t unwanted_units[4]; /* by two bits that say which of its words are wanted */
    bool can_shuffle;
};

extern __attribute__((visibility("hidden"))) struct word_packer word_packer;

/* Before the others. */
void word_packer_prepare(void);

/* As `words_put`. The functions after this one need `can_shuffle`. */
uint8_t *words_put_portably(uint8_t *at, const uint64_t *words, uint64_t wanted);

typedef uint64_t pair_vector __attribute__((vector_size(16)));

/* A bit for each. */
static inline size_t pair_zero_units(pair_vector pair)
{
#if defined(__x86_64__)
    __m128i zero = _mm_setzero_si128();
    return (unsigned)_mm_movemask_epi8(_mm_packs_epi16(_mm_cmpeq_epi16((__m128i)pair, zero), zero));
#elif defined(__aarch64__)
    return vaddvq_u16(vceqzq_u16((uint16x8_t)pair) & (uint16x8_t){1, 2, 4, 8, 16, 32, 64, 128});
#else
    (void)pair;
    __builtin_unreachable();
#endif
}

static inline pair_vector pair_shuffle(pair_vector pair, size_t left_out)
{
#if defined(__x86_64__)
    /* As an intrinsic, it would need each caller to be compiled for SSSE3. */
    __asm__ volatile("pshufb %1, %0" : "+x"(pair) : "m"(word_packer.shuffles[left_out]));
    return pair;
#elif defined(__aarch64__)
    return (pair_vector)vqtbl1q_u8((uint8x16_t)pair, vld1q_u8(word_packer.shuffles[left_out]));
#else
    (void)pair, (void)left_out;
    __builtin_unreachable();
#endif
}

/* Of the first pair of words. */
static inline size_t unwanted_units(uint64_t wanted)
{
    return word_packer.unwanted_units[wanted & 3];
}

/* Reads `count` words, one or two, and overwrites PAIR_MAX_SIZE bytes. Returns the pair's size.
 * For `habit`, see `words_put_by_habit`; it may be NULL. */
static inline __attribute__((always_inline)) size_t
pair_put(uint8_t *at, const uint64_t *words, size_t count, size_t unwanted, uint8_t *habit)
{
    pair_vector pair = {words[0], 0};
    if (count == 2)
        __builtin_memcpy(&pair, words, sizeof pair);
    size_t left_out = pair_zero_units(pair) | unwanted;
    if (habit) {
        if (unlikely(*habit & ~left_out))
            *habit &= (uint8_t)left_out;
        left_out = *habit;
    }
    size_t size = word_packer.sizes[left_out];
    pair = pair_shuffle(pair, left_out);
    *at = (uint8_t)left_out;
    __builtin_memcpy(at + 1, &pair, sizeof pair);
    return size;
}

/* The stream's memory was last read by the sender's core, which must first give it up. */
static inline void claim_output_after(uint8_t *at)
{
    enum { DISTANCE = 1024 };
#ifdef __x86_64__
    /* Each processor that can shuffle takes this instruction, if only as a no-op. */
    __asm__ volatile("prefetchw %c1(%0)" : : "r"(at), "i"(DISTANCE));
#else
    __builtin_prefetch((const void *)((uintptr_t)at + DISTANCE), 1);
#endif
}

/* `wanted` has a bit for each of the words; the others go as 0. It reads and sends none past the
 * last wanted one, and overwrites up to PAIR_MAX_SIZE bytes for each pair. Returns the end. */
static inline uint8_t *words_put(uint8_t *at, const uint64_t *words, uint64_t wanted)
{
    claim_output_after(at);
    for (; wanted > 1; wanted >>= 2, words += 2)
        at += pair_put(at, words, 2, unwanted_units(wanted), NULL);
    return wanted ? at + pair_put(at, words, 1, 0, NULL) : at;
}

/* The same for `count` words that are all wanted. A constant count leaves no loop. */
static inline __attribute__((always_inline)) uint8_t *
words_put_all(uint8_t *at, const uint64_t *words, size_t count)
{
    if (count)
        claim_output_after(at);
#pragma GCC unroll 4
    for (size_t i = 0; i + 1 < count; i += 2)
        at += pair_put(at, words + i, 2, 0, NULL);
    return count % 2 ? at + pair_put(at, words + count - 1, 1, 0, NULL) : at;
}

/* As `words_put`, but it leaves out only the units that have always been 0: `habits` has a byte for
 * each pair, at first PAIR_OF_ZEROS. Where each pair goes is then known before its words are read.
 * That pays in a callback, as the processor starts no next object until it knows. */
static inline uint8_t *words_put_by_habit(uint8_t *at, const uint64_t *words, uint64_t wanted,
                                          uint8_t *habits)
{
    claim_output_after(at);
    for (; wanted > 1; wanted >>= 2, words += 2)
        at += pair_put(at, words, 2, unwanted_units(wanted), habits++);
    return wanted ? at + pair_put(at, words, 1, 0, habits) : at;
}

enum { WORDS_READ_BLINDLY = 4 };

/* As `words_put`, where the number of words cannot be predicted: up to WORDS_READ_BLINDLY take no
 * branch. That many must be readable, wanted or not. */
static inline uint8_t *words_put_blindly(uint8_t *at, const uint64_t *words, uint64_t wanted)
{
    claim_output_after(at);
    at += pair_put(at, words, 2, unwanted_units(wanted), NULL) & -(size_t)(wanted > 0);
    at += pair_put(at, words + 2, 2, unwanted_units(wanted >> 2), NULL) & -(size_t)(wanted > 3);
    wanted >>= WORDS_READ_BLINDLY;
    return wanted ? words_put(at, words + WORDS_READ_BLINDLY, wanted) : at;
}

#endif
