#include "agent/malloc/owners.h"

enum {
    NOBODY = 0,       /* in place of a class number: the libraries' variables */
    NEAR_START = 128, /* leaves room for a library's own header, or for aligning */
    CONTESTED_STEPS = 2,
    CLASS_BITS = 18,
};
_Static_assert(WIRE_MAX_CLASSES <= 1 << CLASS_BITS, "a claim has room for its class");

/* Where a program at a fixed address has its heap, plain numbers would pass for pointers. */
#define LOWEST_POINTER (UINT64_C(1) << 32)

/* Claimed chunks whose contents are yet to be read: those from `first` to `count`. */
struct frontier {
    uint64_t *claims;
    size_t first, count, capacity;
    bool has_overflowed;
};

struct owner_search {
    struct malloc_heap *heap;
    struct class_table *classes;
    struct size_table *sizes;
    struct tally *owners;
    struct frontier of_libraries, of_objects;
    bool has_met_inner_pointer; /* in an object */
    bool takes_inner_pointers;  /* which are the likeliest to be stale */
};

static bool is_resident(const struct malloc_heap *heap, struct chunk chunk, uintptr_t address)
{
    return chunk.segment->is_resident[(address - chunk.segment->start) >> heap->page_bits] & 1;
}

/* A mapped chunk covers what was unmapped there before, so old pointers lead into its middle. One
 * into a page that was never touched is taken for such. */
static bool find_target(const struct owner_search *search, uintptr_t word, struct chunk *chunk)
{
    return word >= LOWEST_POINTER && chunks_find(search->heap, word, chunk) &&
           (chunk->segment->arena || is_resident(search->heap, *chunk, word));
}

static bool is_near_start(const struct malloc_heap *heap, struct chunk chunk, uintptr_t pointer)
{
    return pointer - chunk.start <= (chunk.segment->arena ? NEAR_START : malloc_page_size(heap));
}

static void add_to_frontier(struct owner_search *search, struct chunk chunk, uint32_t owner)
{
    struct frontier *frontier = owner == NOBODY ? &search->of_libraries : &search->of_objects;
    if (frontier->count == frontier->capacity)
        frontier->has_overflowed = true;
    else
        frontier->claims[frontier->count++] = chunk.start / CHUNK_ALIGNMENT << CLASS_BITS | owner;
}

static void claim(struct owner_search *search, struct chunk chunk, uint32_t owner)
{
    chunk_flip_mark(chunk, MARK_CLAIMED);
    add_to_frontier(search, chunk, owner);
    if (owner == NOBODY)
        return;
    search->owners[owner].bytes += pages_resident_bytes(search->heap, chunk);
    struct size_row *row = sizes_row(search->sizes, chunk.size);
    if (row)
        row->owned_count++;
}

/* Libraries pass through a contested chunk, so that it does not cut off what lies behind it. */
static void reach(struct owner_search *search, struct chunk chunk, uint32_t owner)
{
    if (!chunk_has_mark(chunk, MARK_CLAIMED)) {
        claim(search, chunk, owner);
        if (owner != NOBODY)
            chunk_flip_mark(chunk, MARK_CONTESTED);
    } else if (owner == NOBODY && chunk_has_mark(chunk, MARK_CONTESTED)) {
        chunk_flip_mark(chunk, MARK_CONTESTED);
        add_to_frontier(search, chunk, NOBODY);
    }
}

static void claim_targets(struct owner_search *search, uintptr_t start, uintptr_t end,
                          uint32_t owner)
{
    struct chunk chunk;
    for (uintptr_t at = start; at + sizeof at <= end; at += sizeof at)
        if (find_target(search, load_word(at), &chunk) &&
            (search->takes_inner_pointers || is_near_start(search->heap, chunk, load_word(at))))
            reach(search, chunk, owner);
}

static void follow(struct owner_search *search, uint64_t claimed)
{
    const struct malloc_heap *heap = search->heap;
    uintptr_t at = (claimed >> CLASS_BITS) * CHUNK_ALIGNMENT + CHUNK_HEADER_SIZE;
    struct chunk chunk;
    if (!chunks_find(heap, at, &chunk))
        return;
    /* In a heap, a used chunk also has the first word of the next one's header. */
    uintptr_t end = chunk.start + chunk.size + (chunk.segment->arena ? sizeof(uint64_t) : 0);
    while (at < end) {
        uintptr_t next = (at | (malloc_page_size(heap) - 1)) + 1;
        if (is_resident(heap, chunk, at) && pages_are_mapped(heap, at, sizeof at))
            claim_targets(search, at, next < end ? next : end,
                          (uint32_t)(claimed % (1 << CLASS_BITS)));
        at = next;
    }
}

static void follow_one_step(struct owner_search *search, struct frontier *frontier)
{
    for (size_t count = frontier->count; frontier->first < count;)
        follow(search, frontier->claims[frontier->first++]);
}

static void follow_to_the_end(struct owner_search *search, struct frontier *frontier)
{
    while (frontier->count > frontier->first)
        follow(search, frontier->claims[--frontier->count]);
}

static void claim_for_libraries(struct owner_search *search)
{
    const struct malloc_heap *heap = search->heap;
    uint64_t page_size = malloc_page_size(heap);
    for (uint32_t i = 0; i < heap->libraries->data_count; i++) {
        struct page_cursor pages = {.rest = heap->libraries->data[i]};
        pages.rest.start &= ~(page_size - 1);
        for (uintptr_t page = 0; (page = pages_next_resident(heap, &pages));)
            if (pages_are_mapped(heap, page, page_size))
                claim_targets(search, page, page + page_size, NOBODY);
    }
}

static bool holds_a_start(const struct owner_search *search, const uintptr_t *fields, size_t count)
{
    struct chunk chunk;
    for (size_t i = 0; i < count; i++)
        if (find_target(search, fields[i], &chunk) && is_near_start(search->heap, chunk, fields[i]))
            return true;
    return false;
}

void owners_add_object(struct owner_search *search, uintptr_t class_key, const uintptr_t *fields,
                       size_t field_count)
{
    /* It had its turn, and must not be counted twice. */
    if (search->takes_inner_pointers && holds_a_start(search, fields, field_count))
        return;
    uint32_t owner = NOBODY;
    for (size_t i = 0; i < field_count; i++) {
        struct chunk chunk;
        if (!find_target(search, fields[i], &chunk) || chunk_has_mark(chunk, MARK_CLAIMED))
            continue;
        if (!is_near_start(search->heap, chunk, fields[i]) &&
            !(search->takes_inner_pointers && chunk.segment->arena)) {
            search->has_met_inner_pointer = true;
            continue;
        }
        owner = class_table_number(search->classes, class_key);
        claim(search, chunk, owner);
    }
    if (owner != NOBODY)
        search->owners[owner].count++;
}

static struct frontier make_frontier(struct malloc_heap *heap, size_t size)
{
    return (struct frontier){.claims = pages_take(heap, size), .capacity = size / sizeof(uint64_t)};
}

bool owners_find(struct malloc_heap *heap, const struct object_source *objects,
                 struct size_table *sizes, struct tally *owners)
{
    size_t half =
        (heap->workspace.end - heap->workspace_used_to) / 2 & ~(size_t)(CHUNK_ALIGNMENT - 1);
    struct owner_search search = {
        .heap = heap, .classes = objects->classes, .sizes = sizes, .owners = owners};
    search.of_libraries = make_frontier(heap, half);
    search.of_objects = make_frontier(heap, half);

    claim_for_libraries(&search);
    if (!objects->visit(objects->context, &search))
        return false;
    search.takes_inner_pointers = true;
    claim_for_libraries(&search);
    for (int step = 0; step < CONTESTED_STEPS; step++) {
        follow_one_step(&search, &search.of_libraries);
        follow_one_step(&search, &search.of_objects);
    }
    /* Further off, one stray pointer into a shared structure would give a class all of it. */
    follow_to_the_end(&search, &search.of_libraries);
    if (search.of_libraries.has_overflowed)
        return true;
    follow_to_the_end(&search, &search.of_objects);
    if (search.has_met_inner_pointer && !objects->visit(objects->context, &search))
        return false;
    follow_to_the_end(&search, &search.of_objects);
    return true;
}
