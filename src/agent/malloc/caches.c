/* The lists of chunks that are free, but whose neighbours have not been told. */
#include <string.h>

#include "agent/malloc/heap.h"

/* More than a program leaves with their links unwritten. */
enum { MAX_STRAY_FAST_CHUNKS = 256 };

/* A list's links point at a chunk's header, or in a thread's cache at its contents. */
struct list {
    uint64_t chunk_size, link_offset;
};

static bool find_member(const struct malloc_heap *heap, struct list list, uintptr_t link,
                        struct chunk *chunk)
{
    uintptr_t start = link - list.link_offset;
    return chunks_find(heap, start + CHUNK_HEADER_SIZE, chunk) && chunk->start == start &&
           chunk->size == list.chunk_size && chunk->segment->arena;
}

static uintptr_t link_after(const struct malloc_heap *heap, struct list list, struct chunk chunk)
{
    uintptr_t place = chunk.start + CHUNK_HEADER_SIZE, plain = load_word(place);
    return !plain || find_member(heap, list, plain, &chunk) ? plain : unmix_link(place);
}

/* False unless it comes to its end. */
static bool release_list(const struct malloc_heap *heap, struct list list, uintptr_t link)
{
    for (struct chunk chunk; link; link = link_after(heap, list, chunk)) {
        if (!find_member(heap, list, link, &chunk))
            return false;
        chunk.segment->is_used[chunk_place(chunk) / 64] &= ~chunk_bit(chunk);
    }
    return true;
}

/* A thread that was changing the list leaves its count off by one. */
static bool has_length(const struct malloc_heap *heap, struct list list, uintptr_t link,
                       uint32_t count)
{
    uint32_t length = 0;
    for (struct chunk chunk; link; link = link_after(heap, list, chunk))
        if (length++ > count || !find_member(heap, list, link, &chunk))
            return false;
    return length + 1 >= count;
}

/* A thread's cache is itself a chunk: a count for each bin, of one byte or since 2.30 of two, and
 * then their first links. */
static void release_if_thread_cache(const struct malloc_heap *heap, struct chunk chunk)
{
    uint64_t room = chunk.size - CHUNK_HEADER_SIZE - CACHE_BIN_COUNT * sizeof(uintptr_t);
    uint64_t count_size = room / CACHE_BIN_COUNT, counts_size = count_size * CACHE_BIN_COUNT;
    /* malloc leaves on a chunk what is too small to split off. */
    if (room - counts_size > CHUNK_ALIGNMENT || (count_size != 1 && count_size != 2))
        return;
    const uint8_t *counts = memory_at(chunk.start + CHUNK_HEADER_SIZE);
    const uintptr_t *links = memory_at((uintptr_t)counts + counts_size);
    unsigned wrong_counts = 0;
    for (unsigned bin = 0; bin < CACHE_BIN_COUNT; bin++) {
        uint16_t count = 0;
        memcpy(&count, counts + bin * count_size, count_size);
        wrong_counts += !count != !links[bin];
        if (wrong_counts > 1 ||
            !has_length(heap, (struct list){size_of_bin(bin), CHUNK_HEADER_SIZE}, links[bin],
                        count))
            return;
    }
    for (unsigned bin = 0; bin < CACHE_BIN_COUNT; bin++)
        release_list(heap, (struct list){size_of_bin(bin), CHUNK_HEADER_SIZE}, links[bin]);
}

/* A thread that empties a fast bin first takes the whole list out of it. */
static bool is_stray_fast_chunk(const struct malloc_heap *heap, struct chunk chunk)
{
    struct list list = {chunk.size, 0};
    return chunk.segment->arena->lock && chunk.size < size_of_bin(FAST_BIN_COUNT) &&
           find_member(heap, list, link_after(heap, list, chunk), &chunk);
}

bool caches_release(struct malloc_heap *heap)
{
    const struct arena *arena = heap->main_arena;
    do {
        for (unsigned bin = 0; bin < FAST_BIN_COUNT; bin++)
            if (!release_list(heap, (struct list){size_of_bin(bin), 0}, arena->fast_bins[bin]))
                return malloc_heap_fail_in(heap, arena);
        arena = memory_at(arena->next);
    } while (arena != heap->main_arena);

    uint64_t stray_count = 0;
    for (struct chunk chunk = {0}; chunks_next(heap, &chunk);) {
        if (!chunk.segment->arena)
            continue;
        release_if_thread_cache(heap, chunk);
        stray_count += is_stray_fast_chunk(heap, chunk);
    }
    return stray_count <= MAX_STRAY_FAST_CHUNKS || malloc_heap_fail(heap, MALLOC_TORN);
}
