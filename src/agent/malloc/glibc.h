/* The private structures of glibc's malloc, on 64-bit Linux. No version is compared: what is read
 * through them must pass the checks of arenas.c and chunks.c. */
#ifndef HEAPDB_AGENT_MALLOC_GLIBC_H
#define HEAPDB_AGENT_MALLOC_GLIBC_H

#include <stdint.h>

enum {
    CHUNK_ALIGNMENT = 16,
    CHUNK_HEADER_SIZE = 16, /* also the size of the fences that close a heap with no top */
    SMALLEST_CHUNK = 32,
    FAST_BIN_COUNT = 10,
    BIN_COUNT = 127,
    CACHE_BIN_COUNT = 64,
};

enum { PREVIOUS_IS_USED = 1, IS_MAPPED = 2, CHUNK_FLAGS = 7 };
enum { ARENA_IS_SCATTERED = 2 }; /* `brk` has failed, so the main arena is in several pieces */

struct chunk_header {
    uint64_t previous_size; /* only while the chunk before is free */
    uint64_t size_and_flags;
};

/* `malloc_state` */
struct arena {
    int32_t lock, flags, has_fast_chunks;
    uintptr_t fast_bins[FAST_BIN_COUNT];
    uintptr_t top, last_remainder;
    struct bin {
        uintptr_t first, last;
    } bins[BIN_COUNT];
    uint32_t bin_map[4];
    uintptr_t next, next_free;
    uint64_t thread_count, size, largest_size;
};

/* The start of `heap_info`, which opens each heap of an arena other than the main one. Its whole
 * size varies, and is the offset of the arena in its first heap. */
struct heap_header {
    uintptr_t arena, previous;
    uint64_t size;
};

/* The part of `malloc_par` that all versions share. */
struct malloc_totals {
    uint64_t mapped_bytes, most_mapped_bytes;
    uintptr_t main_heap;
    uint64_t cache_bin_count;
};

static inline const void *memory_at(uintptr_t address)
{
    return (const void *)address;
}

static inline uintptr_t load_word(uintptr_t address)
{
    return *(const uintptr_t *)memory_at(address);
}

static inline const struct chunk_header *chunk_header(uintptr_t chunk)
{
    return memory_at(chunk);
}

static inline uint64_t chunk_size(uintptr_t chunk)
{
    return chunk_header(chunk)->size_and_flags & ~(uint64_t)CHUNK_FLAGS;
}

static inline uintptr_t align_chunk(uintptr_t address)
{
    return (address + CHUNK_ALIGNMENT - 1) & ~(uintptr_t)(CHUNK_ALIGNMENT - 1);
}

/* Of the chunks in a fast bin, or in a bin of a thread's cache. */
static inline uint64_t size_of_bin(unsigned bin)
{
    return SMALLEST_CHUNK + (uint64_t)bin * CHUNK_ALIGNMENT;
}

/* Since 2.32, the links of those bins are mixed with their own address. */
static inline uintptr_t unmix_link(uintptr_t place)
{
    return load_word(place) ^ place >> 12;
}

#endif
