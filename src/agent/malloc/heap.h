/* malloc's heap, as a forked child sees it. All of this runs in the child, and takes no lock.
 *
 * The fork may have caught a thread in the middle of malloc, so no word is trusted: each address
 * is checked against the mappings or its segment before it is read. */
#ifndef HEAPDB_AGENT_MALLOC_HEAP_H
#define HEAPDB_AGENT_MALLOC_HEAP_H

#include "agent/malloc/glibc.h"
#include "agent/malloc/libraries.h"

enum walk_outcome {
    MALLOC_NOT_WALKED,
    MALLOC_WALKED,
    MALLOC_TORN,    /* a check failed where a thread may have been at work */
    MALLOC_UNKNOWN, /* one failed where none was */
    MALLOC_TOO_LARGE,
    MALLOC_UNREADABLE,
};

/* What the search for owners notes on a chunk. */
enum chunk_mark {
    MARK_CLAIMED,
    MARK_CONTESTED, /* a class has it by way of other chunks, and no library has passed through it
                     */
    MARK_COUNT
};

/* One heap of an arena, or one chunk that has a mapping to itself. */
struct segment {
    uintptr_t start, end, first_chunk;
    const struct arena *arena; /* NULL for a mapped chunk */
    uint8_t *is_resident;      /* for each page */
    /* Of a heap: a bit for each place where a chunk can start; and for each page, how many of those
     * places before it the chunk starts that reaches into it. */
    uint64_t *is_used, *marks[MARK_COUNT];
    uint32_t *steps_back;
    uint64_t whole_marks[MARK_COUNT]; /* of a mapped chunk */
};

struct writable_mapping {
    uintptr_t start, end;
    bool is_anonymous;
};

struct malloc_heap {
    const struct libraries *libraries;
    struct address_range gc_heap;   /* holds no chunk; may be empty */
    struct address_range workspace; /* all the memory that the walk has */
    uintptr_t workspace_used_to;
    unsigned page_bits;
    enum walk_outcome outcome;

    struct writable_mapping *mappings; /* in address order, like the segments */
    struct segment *segments;
    size_t mapping_count, segment_count;
    struct address_range break_area; /* what `brk` has given */
    const struct arena *main_arena;
};

struct chunk {
    struct segment *segment;
    uintptr_t start;
    uint64_t size;
};

/* Those that return false or NULL have set the outcome. */

static inline bool malloc_heap_fail(struct malloc_heap *heap, enum walk_outcome outcome)
{
    heap->outcome = outcome;
    return false;
}

static inline bool malloc_heap_fail_in(struct malloc_heap *heap, const struct arena *arena)
{
    return malloc_heap_fail(heap, arena->lock ? MALLOC_TORN : MALLOC_UNKNOWN);
}

static inline uint64_t malloc_page_size(const struct malloc_heap *heap)
{
    return UINT64_C(1) << heap->page_bits;
}

/* --- pages.c --- */

/* Zeroed, from the workspace. */
void *pages_take(struct malloc_heap *heap, size_t size);
bool pages_read_mappings(struct malloc_heap *heap);
/* Whether the program could write to all of it. Sets no outcome. */
bool pages_are_mapped(const struct malloc_heap *heap, uintptr_t start, uint64_t size);
/* Reading an untouched page would make it look resident, so this comes before the chunks. */
bool pages_note_resident(struct malloc_heap *heap, struct segment *segment);
uint64_t pages_resident_bytes(const struct malloc_heap *heap, struct chunk chunk);

/* Goes through the resident pages of a range. Zero all but the range. */
struct page_cursor {
    struct address_range rest, known;
    uint8_t is_resident[4096];
};
/* 0 after the last. `rest.start` is on a page's start, and may be moved ahead between calls. */
uintptr_t pages_next_resident(const struct malloc_heap *heap, struct page_cursor *cursor);

/* --- arenas.c --- */

/* Finds all segments, and proves by glibc's own totals that none is missing. */
bool arenas_find_segments(struct malloc_heap *heap);

/* --- chunks.c --- */

/* Marks those that the program holds, and proves that each heap ends where it should. */
bool chunks_mark_used(struct malloc_heap *heap);
/* The used chunk whose contents an address points into. Sets no outcome. */
bool chunks_find(const struct malloc_heap *heap, uintptr_t address, struct chunk *chunk);
/* Steps from a zeroed chunk through all used ones; false after the last. */
bool chunks_next(const struct malloc_heap *heap, struct chunk *chunk);
bool chunk_has_mark(struct chunk chunk, enum chunk_mark mark);
void chunk_flip_mark(struct chunk chunk, enum chunk_mark mark);

/* --- caches.c --- */

/* Freed chunks in fast bins and in threads' caches look used. This takes their marks off. */
bool caches_release(struct malloc_heap *heap);

static inline uint64_t chunk_place(struct chunk chunk)
{
    return (chunk.start - chunk.segment->start) / CHUNK_ALIGNMENT;
}

static inline uint64_t chunk_bit(struct chunk chunk)
{
    return UINT64_C(1) << chunk_place(chunk) % 64;
}

#endif
