#include "record/address_index.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/array.h"
#include "base/cpu.h"

enum {
    LINES_AT_ONCE = 256,
    PAGE_BYTES = INDEX_PAGE_LINES * sizeof(struct index_line),
    BLOCK_BYTES = 4 << 20,
    FIRST_SLOT_COUNT = 64,
};

static struct index_page *find_slot(struct index_page *slots, size_t slot_count, uint64_t number)
{
    /* With the top bits of this product, pages that follow each other hardly ever collide. */
    size_t at = (size_t)(number * UINT64_C(0x9E3779B97F4A7C15) >> __builtin_clzll(slot_count - 1));
    for (;; at++) {
        struct index_page *slot = &slots[at & (slot_count - 1)];
        if (!slot->lines || slot->number == number)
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
        if (index->slots[i].lines)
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
    if (index->block_count > 0 && block->is_memory)
        madvise(block->data, block->size, MADV_HUGEPAGE);
    index->block_count++;
    index->block_used = 0;
    return true;
}

bool address_index_turn_to(struct address_index *index, uint64_t address, struct error *error)
{
    if (index->page_count * 2 >= index->slot_count && !grow_slots(index, error))
        return false;
    uint64_t number = address / 8 / INDEX_LINE_BITS / INDEX_PAGE_LINES;
    struct index_page *page = find_slot(index->slots, index->slot_count, number);
    if (!page->lines) {
        if ((index->block_count == 0 || index->block_used == BLOCK_BYTES) &&
            !add_block(index, error))
            return false;
        struct index_line *block = index->blocks[index->block_count - 1].data;
        *page = (struct index_page){number, block + index->block_used / sizeof *block};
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

static uint32_t number_line(struct index_line *line, uint32_t before)
{
    uint32_t count = 0;
    line->before_line = before;
    for (size_t i = 0; i < INDEX_LINE_WORDS; i++) {
        line->before_word[i] = (uint16_t)count;
        count += (uint32_t)__builtin_popcountll(line->words[i]);
    }
    return before + count;
}

bool address_index_number(struct address_index *index, struct error *error)
{
    struct index_page *pages = calloc(index->page_count + 1, sizeof *pages);
    if (!pages)
        return error_no_memory(error);
    size_t count = 0;
    for (size_t i = 0; i < index->slot_count; i++)
        if (index->slots[i].lines)
            pages[count++] = index->slots[i];
    qsort(pages, count, sizeof *pages, compare_pages);
    uint32_t before = 0;
    for (size_t i = 0; i < count; i++)
        for (size_t line = 0; line < INDEX_PAGE_LINES; line++)
            before = number_line(&pages[i].lines[line], before);
    free(pages);
    return true;
}

static const struct index_line *find_line(const struct address_index *index, uint64_t address)
{
    static const struct index_line empty;
    if (address % 8 || !index->slots)
        return &empty;
    uint64_t line = address / 8 / INDEX_LINE_BITS;
    const struct index_page *page =
        find_slot(index->slots, index->slot_count, line / INDEX_PAGE_LINES);
    return page->lines ? &page->lines[line % INDEX_PAGE_LINES] : &empty;
}

static uint32_t id_in(const struct index_line *line, uint64_t address)
{
    uint64_t bit = address / 8 % INDEX_LINE_BITS;
    uint64_t up_to_it = line->words[bit / 64] << (63 - bit % 64);
    if (!(up_to_it >> 63))
        return 0;
    return line->before_line + line->before_word[bit / 64] +
           (uint32_t)__builtin_popcountll(up_to_it);
}

static void find_ids(const struct address_index *index, const uint64_t *addresses, size_t left,
                     uint32_t *ids)
{
    const struct index_line *lines[LINES_AT_ONCE];
    for (size_t count; left > 0; left -= count, addresses += count, ids += count) {
        count = left < LINES_AT_ONCE ? left : LINES_AT_ONCE;
        for (size_t i = 0; i < count; i++) {
            lines[i] = find_line(index, addresses[i]);
            __builtin_prefetch(lines[i]);
        }
        for (size_t i = 0; i < count; i++)
            ids[i] = id_in(lines[i], addresses[i]);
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
    (cpu_has_avx2 ? find_ids_with_popcnt : find_ids)(index, addresses, count, ids);
}

void address_index_free(struct address_index *index)
{
    for (size_t i = 0; i < index->block_count; i++)
        scratch_free(index->scratch, &index->blocks[i]);
    free(index->blocks);
    free(index->slots);
}
