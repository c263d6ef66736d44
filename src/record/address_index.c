#include "record/address_index.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/cpu.h"

enum {
    CELLS_AT_ONCE = 256,
    PAGE_BYTES = INDEX_PAGE_CELLS * sizeof(uint64_t),
    BLOCK_BYTES = 4 << 20,
    FIRST_SLOT_COUNT = 64,
};

static struct index_page *find_slot(struct index_page *slots, size_t slot_count, uint64_t number)
{
    /* With the top bits of this product, pages that follow each other hardly ever collide. */
    size_t at = (size_t)(number * UINT64_C(0x9E3779B97F4A7C15) >> __builtin_clzll(slot_count - 1));
    for (;; at++) {
        struct index_page *slot = &slots[at & (slot_count - 1)];
        if (slot->number == number || !slot->cells)
            return slot;
    }
}

static bool grow_slots(struct address_index *index, struct error *error)
{
    size_t count = index->slots ? index->slot_count * 2 : FIRST_SLOT_COUNT;
    struct index_page *slots = calloc(count, sizeof *slots);
    if (!slots)
        return error_no_memory(error);
    for (size_t i = 0; index->slots && i < index->slot_count; i++)
        if (index->slots[i].cells)
            *find_slot(slots, count, index->slots[i].number) = index->slots[i];
    free(index->slots);
    index->slots = slots;
    index->slot_count = count;
    return true;
}

static bool add_block(struct address_index *index, struct error *error)
{
    if (!array_reserve(&index->blocks, &index->block_capacity, index->block_count + 1, error) ||
        !scratch_allocate(index->scratch, BLOCK_BYTES, &index->blocks[index->block_count], error))
        return false;
    /* Look-ups in a large index would each miss the TLB as well. */
    const struct scratch_block *block = &index->blocks[index->block_count];
    if (index->is_large && block->is_memory)
        madvise(block->data, block->size, MADV_HUGEPAGE);
    index->block_count++;
    index->block_used = 0;
    return true;
}

bool address_index_turn_to(struct address_index *index, uint64_t address, struct error *error)
{
    if (index->page_count * 2 >= index->slot_count && !grow_slots(index, error))
        return false;
    uint64_t number = address / INDEX_PAGE_SPAN;
    struct index_page *page = find_slot(index->slots, index->slot_count, number);
    if (!page->cells) {
        if ((index->block_count == 0 || index->block_used == BLOCK_BYTES) &&
            !add_block(index, error))
            return false;
        uint64_t *block = index->blocks[index->block_count - 1].data;
        *page = (struct index_page){.number = number,
                                    .cells = block + index->block_used / sizeof *block};
        index->block_used += PAGE_BYTES;
        index->page_count++;
    }
    index->latest = *page;
    return true;
}

static int compare_pages(const void *a, const void *b)
{
    uint64_t left = ((const struct index_page *)a)->number;
    uint64_t right = ((const struct index_page *)b)->number;
    return (left > right) - (left < right);
}

static uint32_t number_cells(uint64_t *cells)
{
    uint64_t count = 0;
    for (size_t i = 0; i < INDEX_PAGE_CELLS; i++) {
        uint64_t starts = cells[i];
        cells[i] |= count << INDEX_CELL_BITS;
        count += (uint64_t)__builtin_popcountll(starts);
    }
    return (uint32_t)count;
}

bool address_index_number(struct address_index *index, struct error *error)
{
    struct index_page *pages = calloc(index->page_count + 1, sizeof *pages);
    if (!pages)
        return error_no_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < index->slot_count; i++)
        if (index->slots[i].cells)
            pages[count++] = index->slots[i];
    qsort(pages, count, sizeof *pages, compare_pages);
    uint32_t before = 0;
    for (size_t i = 0; i < count; i++) {
        find_slot(index->slots, index->slot_count, pages[i].number)->before = before;
        before += number_cells(pages[i].cells);
    }
    free(pages);
    return true;
}

static void find_ids(const struct address_index *index, const uint64_t *addresses, size_t left,
                     uint32_t *ids)
{
    static const uint64_t empty;
    struct index_page *slots = index->slots;
    size_t slot_count = index->slot_count;
    const uint64_t *cells[CELLS_AT_ONCE];
    uint32_t bits[CELLS_AT_ONCE];
    for (size_t count; left > 0; left -= count, addresses += count, ids += count) {
        count = left < CELLS_AT_ONCE ? left : CELLS_AT_ONCE;
        for (size_t i = 0; i < count; i++) {
            uint64_t address = addresses[i], cell = address / INDEX_CELL_SPAN;
            const struct index_page *page = find_slot(slots, slot_count, cell / INDEX_PAGE_CELLS);
            cells[i] =
                page->cells && address % 8 == 0 ? &page->cells[cell % INDEX_PAGE_CELLS] : &empty;
            __builtin_prefetch(cells[i]);
            bits[i] = (uint32_t)(address % INDEX_CELL_SPAN / 8);
            ids[i] = page->before;
        }
        for (size_t i = 0; i < count; i++) {
            uint64_t cell = *cells[i], up_to_it = cell << (63 - bits[i]);
            uint32_t rank =
                (uint32_t)(cell >> INDEX_CELL_BITS) + (uint32_t)__builtin_popcountll(up_to_it);
            ids[i] = up_to_it >> 63 ? ids[i] + rank : 0;
        }
    }
}

FOR_AVX2 static void find_ids_with_popcnt(const struct address_index *index,
                                          const uint64_t *addresses, size_t count, uint32_t *ids)
{
    find_ids(index, addresses, count, ids);
}

void address_index_find(const struct address_index *index, const uint64_t *addresses, size_t count,
                        uint32_t *ids)
{
    if (!index->slots)
        memset(ids, 0, count * sizeof *ids);
    else
        (cpu_has_avx2 ? find_ids_with_popcnt : find_ids)(index, addresses, count, ids);
}

void address_index_free(struct address_index *index)
{
    for (size_t i = 0; i < index->block_count; i++)
        scratch_free(index->scratch, &index->blocks[i]);
    free(index->blocks);
    free(index->slots);
}
