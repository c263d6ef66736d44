/* From an object's address to its id, which is its rank among all addresses.
 *
 * A bit for each 8 bytes of the heap that has objects, with running counts beside the bits: 2% of
 * the heap's size, and one cache line for a look-up. */
#ifndef HEAPDB_RECORD_ADDRESS_INDEX_H
#define HEAPDB_RECORD_ADDRESS_INDEX_H

#include <stdint.h>

#include "record/scratch.h"

enum { INDEX_LINE_WORDS = 6, INDEX_LINE_BITS = INDEX_LINE_WORDS * 64 };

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

bool address_index_add(struct address_index *index, uint64_t address, struct error *error);
/* After the last address is added, and before the first look-up. */
bool address_index_number(struct address_index *index, struct error *error);
void address_index_free(struct address_index *index);

/* A look-up has two steps, so that the cache misses of many can overlap. */
const struct index_line *address_index_prefetch(struct address_index *index, uint64_t address);

/* The id, or 0 when no object starts at the address. */
static inline uint32_t address_index_id(const struct index_line *line, uint64_t address)
{
    uint64_t bit = address / 8 % INDEX_LINE_BITS;
    uint64_t up_to_it = line ? line->words[bit / 64] << (63 - bit % 64) : 0;
    if (!(up_to_it >> 63))
        return 0;
    return line->before_line + line->before_word[bit / 64] +
           (uint32_t)__builtin_popcountll(up_to_it);
}

#endif
