/* From an object's address to its id, which is its rank among all addresses.
 *
 * A bit for each 8 bytes of the heap that has objects, with running counts beside the bits: 2% of
 * the heap's size, and one cache line for a look-up. */
#ifndef HEAPDB_RECORD_ADDRESS_INDEX_H
#define HEAPDB_RECORD_ADDRESS_INDEX_H

#include <stdint.h>

#include "record/scratch.h"

enum {
    INDEX_LINE_WORDS = 6,
    INDEX_LINE_BITS = INDEX_LINE_WORDS * 64,
    INDEX_PAGE_LINES = 64, /* 192 KiB of heap */
};

struct index_line {
    uint64_t words[INDEX_LINE_WORDS];
    uint32_t before_line;                   /* how many objects lie before this line */
    uint16_t before_word[INDEX_LINE_WORDS]; /* and in it, before each word */
};

struct index_page {
    uint64_t number;
    struct index_line *lines; /* NULL in an empty slot */
};

/* Zero-initialise all but `scratch`. */
struct address_index {
    struct scratch *scratch;
    struct index_page *slots; /* a hash table */
    size_t slot_count, page_count;
    struct index_page latest;
    struct scratch_block *blocks;
    size_t block_count, block_capacity, block_used;
};

/* Makes the page of that address the latest. */
bool address_index_turn_to(struct address_index *index, uint64_t address, struct error *error);

static inline bool address_index_add(struct address_index *index, uint64_t address,
                                     struct error *error)
{
    uint64_t line = address / 8 / INDEX_LINE_BITS, bit = address / 8 % INDEX_LINE_BITS;
    if ((index->latest.number != line / INDEX_PAGE_LINES || !index->latest.lines) &&
        !address_index_turn_to(index, address, error))
        return false;
    index->latest.lines[line % INDEX_PAGE_LINES].words[bit / 64] |= UINT64_C(1) << bit % 64;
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
