/* Finding malloc's memory. libc exports none of its variables, so they are known by their shape. */
#include <string.h>

#include "agent/malloc/heap.h"
#include "agent/memory/glibc_blocks.h"

enum {
    MAX_ARENAS = 4096,
    MAX_SEGMENTS = 80000, /* malloc maps up to 65,536 chunks */
    MAX_HEAP_HEADER_SIZE = 128,
    MAX_CHUNKS_IN_FLIGHT = 8,
};

static uintptr_t heap_of(uintptr_t address)
{
    return address & ~(uintptr_t)(GLIBC_HEAP_ALIGNMENT - 1);
}

/* An empty bin points at itself, as if it were a chunk's links. No arena fills all of them. */
static bool is_arena(const struct malloc_heap *heap, uintptr_t address)
{
    if (address % sizeof address || !pages_are_mapped(heap, address, sizeof(struct arena)))
        return false;
    const struct arena *arena = memory_at(address);
    const struct bin *last = &arena->bins[BIN_COUNT - 1];
    return last->first == (uintptr_t)last - CHUNK_HEADER_SIZE && last->last == last->first &&
           arena->size && arena->top % CHUNK_ALIGNMENT == 0 && arena->top != address &&
           (arena->lock || pages_are_mapped(heap, arena->top, CHUNK_HEADER_SIZE));
}

static bool is_main_arena(const struct malloc_heap *heap, uintptr_t address)
{
    uintptr_t at = address;
    for (size_t count = 0; count < MAX_ARENAS && is_arena(heap, at); count++) {
        at = ((const struct arena *)memory_at(at))->next;
        if (at == address)
            return true;
        if (at - heap_of(at) > MAX_HEAP_HEADER_SIZE)
            return false;
    }
    return false;
}

/* In a piece of the main arena. */
static bool can_be_first(uintptr_t chunk)
{
    return (chunk_header(chunk)->size_and_flags & CHUNK_FLAGS) == PREVIOUS_IS_USED;
}

static bool are_totals(const struct malloc_heap *heap, uintptr_t address)
{
    const struct malloc_totals *totals = memory_at(address);
    const struct arena *arena = heap->main_arena;
    uintptr_t first = align_chunk(totals->main_heap);
    return totals->cache_bin_count - 1 < UINT64_C(2) * CACHE_BIN_COUNT &&
           (totals->mapped_bytes | totals->most_mapped_bytes) % malloc_page_size(heap) == 0 &&
           (arena->flags & ARENA_IS_SCATTERED || arena->top - totals->main_heap < arena->size) &&
           pages_are_mapped(heap, first, CHUNK_HEADER_SIZE) && can_be_first(first);
}

static const void *search_libc(const struct malloc_heap *heap, size_t size,
                               bool (*fits)(const struct malloc_heap *heap, uintptr_t address))
{
    struct address_range data = heap->libraries->libc_data;
    for (uintptr_t at = align_chunk(data.start); at + size <= data.end; at += sizeof at)
        if (pages_are_mapped(heap, at, size) && fits(heap, at))
            return memory_at(at);
    return NULL;
}

/* Keeps them in order. */
static bool add_segment(struct malloc_heap *heap, struct segment segment)
{
    if (heap->segment_count == MAX_SEGMENTS)
        return malloc_heap_fail(heap, MALLOC_TOO_LARGE);
    struct segment *end = heap->segments + heap->segment_count, *at = end;
    while (at > heap->segments && at[-1].start > segment.start)
        at--;
    if ((at > heap->segments && at[-1].end > segment.start) ||
        (at < end && at->start < segment.end) ||
        !pages_are_mapped(heap, segment.start, segment.end - segment.start))
        return segment.arena ? malloc_heap_fail_in(heap, segment.arena)
                             : malloc_heap_fail(heap, MALLOC_TORN);
    memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
    *at = segment;
    heap->segment_count++;
    return pages_note_resident(heap, at);
}

static bool add_heaps(struct malloc_heap *heap, const struct arena *arena)
{
    uintptr_t first = heap_of((uintptr_t)arena), header_size = (uintptr_t)arena - first;
    uint64_t size = 0;
    for (uintptr_t start = heap_of(arena->top); start;) {
        const struct heap_header *header = memory_at(start);
        if (start != heap_of(start) || !pages_are_mapped(heap, start, sizeof *header) ||
            header->arena != (uintptr_t)arena || header->size > GLIBC_HEAP_ALIGNMENT ||
            header->size % malloc_page_size(heap))
            return malloc_heap_fail_in(heap, arena);
        uintptr_t chunk = start == first ? (uintptr_t)(arena + 1) : start + header_size;
        if (!add_segment(heap, (struct segment){.start = start,
                                                .end = start + header->size,
                                                .first_chunk = align_chunk(chunk),
                                                .arena = arena}))
            return false;
        size += header->size;
        start = header->previous;
    }
    return size == arena->size || malloc_heap_fail_in(heap, arena);
}

static bool add_main_heap(struct malloc_heap *heap, uintptr_t start, uintptr_t end)
{
    return add_segment(heap, (struct segment){.start = start & ~(malloc_page_size(heap) - 1),
                                              .end = end,
                                              .first_chunk = align_chunk(start),
                                              .arena = heap->main_arena});
}

/* Where a piece of the main arena ends that starts with this chunk, or 0 if it is none. */
static uintptr_t end_of_piece(const struct malloc_heap *heap, uintptr_t chunk, uintptr_t limit)
{
    while (limit - chunk >= CHUNK_HEADER_SIZE) {
        uint64_t size = chunk_size(chunk);
        if (!size || size % CHUNK_ALIGNMENT || size > limit - chunk)
            return 0;
        if ((chunk == heap->main_arena->top || size == CHUNK_HEADER_SIZE) &&
            (chunk + size) % malloc_page_size(heap) == 0)
            return chunk + size;
        chunk += size;
    }
    return 0;
}

/* malloc keeps no list of its mapped chunks, nor of the pieces of a scattered main arena. */
struct search {
    struct malloc_heap *heap;
    const struct malloc_totals *totals;
    size_t passed_count; /* of the segments */
    uint64_t mapped_bytes, piece_bytes;
    struct page_cursor pages;
};

/* Where the search may go on, if the page belongs to something known; else 0. */
static uintptr_t end_of_known(struct search *search, uintptr_t page)
{
    const struct malloc_heap *heap = search->heap;
    if (page >= heap->gc_heap.start && page < heap->gc_heap.end)
        return heap->gc_heap.end;
    if (page >= heap->workspace.start && page < heap->workspace.end)
        return heap->workspace.end;
    for (; search->passed_count < heap->segment_count; search->passed_count++) {
        const struct segment *segment = &heap->segments[search->passed_count];
        if (segment->end > page)
            return segment->start <= page ? segment->end : 0;
    }
    return 0;
}

static bool search_page(struct search *search, uintptr_t page)
{
    struct malloc_heap *heap = search->heap;
    uintptr_t limit = search->pages.rest.end;
    if (search->passed_count < heap->segment_count &&
        heap->segments[search->passed_count].start < limit)
        limit = heap->segments[search->passed_count].start;
    uint64_t size = glibc_mapped_chunk_size(page, memory_at(page), limit);
    if (size) {
        search->mapped_bytes += size;
        return add_segment(
            heap, (struct segment){.start = page, .end = page + size, .first_chunk = page});
    }
    if (!(heap->main_arena->flags & ARENA_IS_SCATTERED))
        return true;
    uintptr_t start = page;
    if (search->totals->main_heap - page < malloc_page_size(heap))
        start = search->totals->main_heap;
    else if (chunk_header(page)->previous_size || !can_be_first(page))
        return true;
    uintptr_t end = end_of_piece(heap, align_chunk(start), limit);
    search->piece_bytes += end ? end - start : 0;
    return !end || add_main_heap(heap, start, end);
}

static bool search_mappings(struct search *search)
{
    const struct malloc_heap *heap = search->heap;
    uint64_t page_size = malloc_page_size(heap);
    for (size_t i = 0; i < heap->mapping_count; i++) {
        if (!heap->mappings[i].is_anonymous)
            continue;
        search->pages.rest = (struct address_range){heap->mappings[i].start, heap->mappings[i].end};
        for (uintptr_t page = 0; (page = pages_next_resident(heap, &search->pages));) {
            uintptr_t end = end_of_known(search, page);
            if (end)
                search->pages.rest.start = (end + page_size - 1) & ~(page_size - 1);
            else if (!search_page(search, page))
                return false;
        }
    }
    return true;
}

/* A mapped chunk is on malloc's books for less long than it has its header. */
static bool drop_chunks_in_flight(struct malloc_heap *heap, uint64_t excess)
{
    for (int count = 0; excess && count < MAX_CHUNKS_IN_FLIGHT; count++) {
        struct segment *best = NULL, *end = heap->segments + heap->segment_count;
        for (struct segment *at = heap->segments; at < end; at++)
            if (!at->arena && at->end - at->start <= excess &&
                (!best || at->end - at->start > best->end - best->start))
                best = at;
        if (!best)
            return false;
        excess -= best->end - best->start;
        memmove(best, best + 1, (size_t)(end - best - 1) * sizeof *best);
        heap->segment_count--;
    }
    return !excess;
}

bool arenas_find_segments(struct malloc_heap *heap)
{
    heap->segments = pages_take(heap, MAX_SEGMENTS * sizeof *heap->segments);
    if (!heap->segments)
        return false;
    const struct arena *first = search_libc(heap, sizeof *first, is_main_arena);
    heap->main_arena = first;
    if (!first)
        return malloc_heap_fail(heap, MALLOC_UNKNOWN);
    const struct malloc_totals *totals = search_libc(heap, sizeof *totals, are_totals);
    if (!totals)
        return malloc_heap_fail_in(heap, first);
    bool is_scattered = first->flags & ARENA_IS_SCATTERED;
    if (!is_scattered && !add_main_heap(heap, totals->main_heap, totals->main_heap + first->size))
        return false;
    for (const struct arena *arena = memory_at(first->next); arena != first;
         arena = memory_at(arena->next))
        if (!add_heaps(heap, arena))
            return false;

    struct search search = {.heap = heap, .totals = totals};
    if (!search_mappings(&search))
        return false;
    if (is_scattered && search.piece_bytes != first->size)
        return malloc_heap_fail_in(heap, first);
    /* No lock tells of a thread that is at work on a mapped chunk. */
    return (search.mapped_bytes >= totals->mapped_bytes &&
            drop_chunks_in_flight(heap, search.mapped_bytes - totals->mapped_bytes)) ||
           malloc_heap_fail(heap, MALLOC_TORN);
}
