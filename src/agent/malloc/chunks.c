/* Stepping from chunk to chunk, and finding the used ones again. */
#include "agent/malloc/heap.h"

/* Up to three fences close a heap that has no top. */
enum { FENCE_ROOM = 3 * CHUNK_HEADER_SIZE };

static uint64_t word_count(const struct segment *segment)
{
    return (segment->end - segment->start) / CHUNK_ALIGNMENT / 64 + 1;
}

static void mark_used(const struct malloc_heap *heap, struct chunk chunk)
{
    struct segment *segment = chunk.segment;
    uint64_t offset = chunk.start - segment->start;
    segment->is_used[chunk_place(chunk) / 64] |= chunk_bit(chunk);
    for (uint64_t page = (offset >> heap->page_bits) + 1;
         page << heap->page_bits < offset + chunk.size; page++)
        segment->steps_back[page] =
            (uint32_t)(((page << heap->page_bits) - offset) / CHUNK_ALIGNMENT);
}

/* A free chunk's size is repeated after it. That copy is written last, so a thread that was joining
 * chunks leaves it too small, and one that was splitting a chunk leaves it that of both halves. A
 * walk that went astray among the stale headers inside a free chunk comes out with neither. */
static bool copy_agrees(struct chunk chunk, uint64_t size_before)
{
    uint64_t copy = chunk_header(chunk.start + chunk.size)->previous_size;
    return copy == chunk.size ||
           (chunk.segment->arena->lock && (copy < chunk.size || copy == chunk.size + size_before));
}

static bool walk_segment(const struct malloc_heap *heap, struct segment *segment)
{
    const struct arena *arena = segment->arena;
    bool has_top = arena->top >= segment->start && arena->top < segment->end;
    struct chunk chunk = {segment, segment->first_chunk, 0};
    for (;; chunk.start += chunk.size) {
        uint64_t size_before = chunk.size, left = segment->end - chunk.start;
        chunk.size = chunk_size(chunk.start);
        /* The top's address and its size are not written at one time. */
        if (has_top && (chunk.start == arena->top || chunk.size == left))
            return arena->lock || (chunk.start == arena->top && chunk.size == left);
        if (!has_top && left == CHUNK_HEADER_SIZE)
            return chunk.size <= CHUNK_HEADER_SIZE;
        bool is_fence = chunk.size == CHUNK_HEADER_SIZE && !has_top && left <= FENCE_ROOM;
        if (is_fence)
            continue;
        if (chunk.size < SMALLEST_CHUNK || chunk.size % CHUNK_ALIGNMENT || chunk.size >= left ||
            chunk_header(chunk.start)->size_and_flags & IS_MAPPED)
            return false;
        /* An unwritten top has no flags yet. */
        bool is_before_top = chunk.start + chunk.size == arena->top;
        if (is_before_top ||
            chunk_header(chunk.start + chunk.size)->size_and_flags & PREVIOUS_IS_USED)
            mark_used(heap, chunk);
        else if (!copy_agrees(chunk, size_before))
            return false;
    }
}

bool chunks_mark_used(struct malloc_heap *heap)
{
    for (size_t i = 0; i < heap->segment_count; i++) {
        struct segment *segment = &heap->segments[i];
        if (!segment->arena)
            continue;
        uint64_t page_count = ((segment->end - segment->start) >> heap->page_bits) + 1;
        segment->is_used = pages_take(heap, word_count(segment) * sizeof(uint64_t));
        for (size_t mark = 0; mark < MARK_COUNT; mark++)
            segment->marks[mark] = pages_take(heap, word_count(segment) * sizeof(uint64_t));
        segment->steps_back = pages_take(heap, page_count * sizeof(uint32_t));
        if (heap->outcome == MALLOC_TOO_LARGE)
            return false;
        if (segment->end % CHUNK_ALIGNMENT || segment->first_chunk >= segment->end ||
            !walk_segment(heap, segment))
            return malloc_heap_fail_in(heap, segment->arena);
    }
    return true;
}

static struct segment *find_segment(const struct malloc_heap *heap, uintptr_t address)
{
    size_t low = 0, high = heap->segment_count;
    if (!high || address < heap->segments[0].start || address >= heap->segments[high - 1].end)
        return NULL;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(heap->segments[middle].start <= address ? &low : &high) = middle;
    }
    return address < heap->segments[low].end ? &heap->segments[low] : NULL;
}

/* The last used chunk that starts in the address's page or reaches into it, up to the address. */
static uintptr_t find_start(const struct malloc_heap *heap, const struct segment *segment,
                            uintptr_t address)
{
    uint64_t place = (address - segment->start) / CHUNK_ALIGNMENT;
    uint64_t page = (address - segment->start) >> heap->page_bits;
    uint64_t first_place = (page << heap->page_bits) / CHUNK_ALIGNMENT;
    uint64_t word = place / 64, bits = segment->is_used[word] & UINT64_MAX >> (63 - place % 64);
    while (!bits && word > first_place / 64)
        bits = segment->is_used[--word];
    place = bits ? word * 64 + 63 - (uint64_t)__builtin_clzll(bits)
                 : first_place - segment->steps_back[page];
    bool is_used = segment->is_used[place / 64] >> place % 64 & 1;
    return is_used ? segment->start + place * CHUNK_ALIGNMENT : 0;
}

bool chunks_find(const struct malloc_heap *heap, uintptr_t address, struct chunk *chunk)
{
    struct segment *segment = find_segment(heap, address);
    if (!segment)
        return false;
    uintptr_t start = segment->arena ? find_start(heap, segment, address) : segment->start;
    if (!start)
        return false;
    *chunk = (struct chunk){segment, start, chunk_size(start)};
    return address - start >= CHUNK_HEADER_SIZE && address - start < chunk->size;
}

static uintptr_t next_in_segment(const struct segment *segment, uintptr_t from)
{
    if (!segment->arena)
        return from == segment->start ? from : 0;
    uint64_t place = (from - segment->start) / CHUNK_ALIGNMENT, word = place / 64;
    uint64_t bits = segment->is_used[word] & UINT64_MAX << place % 64;
    for (uint64_t count = word_count(segment); !bits && ++word < count;)
        bits = segment->is_used[word];
    return bits ? segment->start + (word * 64 + (uint64_t)__builtin_ctzll(bits)) * CHUNK_ALIGNMENT
                : 0;
}

bool chunks_next(const struct malloc_heap *heap, struct chunk *chunk)
{
    size_t first = chunk->size ? (size_t)(chunk->segment - heap->segments) : 0;
    for (size_t i = first; i < heap->segment_count; i++) {
        struct segment *segment = &heap->segments[i];
        uintptr_t from = chunk->start + chunk->size;
        uintptr_t start = next_in_segment(segment, from > segment->start ? from : segment->start);
        if (start) {
            *chunk = (struct chunk){segment, start, chunk_size(start)};
            return true;
        }
    }
    return false;
}

static uint64_t *mark_word(struct chunk chunk, enum chunk_mark mark)
{
    return chunk.segment->arena ? &chunk.segment->marks[mark][chunk_place(chunk) / 64]
                                : &chunk.segment->whole_marks[mark];
}

bool chunk_has_mark(struct chunk chunk, enum chunk_mark mark)
{
    return *mark_word(chunk, mark) & chunk_bit(chunk);
}

void chunk_flip_mark(struct chunk chunk, enum chunk_mark mark)
{
    *mark_word(chunk, mark) ^= chunk_bit(chunk);
}
