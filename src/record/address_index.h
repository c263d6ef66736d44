/* From an object's address to its id, which is its rank among all addresses.
 *
 * A bit for each 8 bytes of the heap that has objects, with running counts beside the bits: 2% of
 * the heap's size, and one word for a look-up. */
#ifndef HEAPDB_RECORD_ADDRESS_INDEX_H
#define HEAPDB_RECORD_ADDRESS_INDEX_H

#include <stdint.h>

#include "record/scratch.h"

/* A cell is a word. Its low bits say where objects start, and those above them how many objects lie
 * before it in its page. */
enum {
    INDEX_CELL_BITS = 48,
    INDEX_CELL_SPAN = INDEX_CELL_BITS * 8, /* bytes of the heap */
    INDEX_PAGE_CELLS = 512,
    INDEX_PAGE_SPAN = INDEX_PAGE_CELLS * INDEX_CELL_SPAN,
};

struct index_page {
    uint64_t number; /* its first address / INDEX_PAGE_SPAN */
    uint64_t *cells; /* NULL in an empty slot */
    uint32_t before; /* how many objects lie before it */
};

/* Zero-initialise all but `scratch` and `is_large`. */
struct address_index {
    struct scratch *scratch;
    bool is_large;            /* likely to fill a huge page */
    struct index_page *slots; /* a hash table */
    size_t slot_count, page_count;
    struct index_page latest;
    struct scratch_block *blocks;
    size_t block_count, block_capacity, block_used;
};

/* Makes the page of that address the latest. */
bool address_index_turn_to(struct address_index *index, uint64_t address, struct error *error);

/* The address lies in that page. */
static inline void index_page_mark(const struct index_page *page, uint64_t address)
{
    uint32_t offset = (uint32_t)(address - page->number * INDEX_PAGE_SPAN);
    page->cells[offset / INDEX_CELL_SPAN] |= UINT64_C(1) << offset % INDEX_CELL_SPAN / 8;
}

/* Its page is then the latest. */
static inline bool address_index_add(struct address_index *index, uint64_t address,
                                     struct error *error)
{
    if ((index->latest.number != address / INDEX_PAGE_SPAN || !index->latest.cells) &&
        !address_index_turn_to(index, address, error))
        return false;
    index_page_mark(&index->latest, address);
    return true;
}

/* After the last address is added, and before the first look-up. */
bool address_index_number(struct address_index *index, struct error *error);
void address_index_free(struct address_index *index);

/* The id of each address, or 0 where no object starts. Many at once, as their cache misses then
 * overlap. */
void address_index_find(const struct address_index *index, const uint64_t *addresses, size_t count,
                        uint32_t *ids);

#endif
