#include "record/address_index.h"

#include <stdlib.h>

#include "base/array.h"

enum {
    PAGE_LINES = 64, /* 192 KiB of heap */
    PAGE_BYTES = PAGE_LINES * sizeof(struct index_line),
    BLOCK_BYTES = 4 << 20,
    FIRST_SLOT_COUNT = 64,
};

static struct index_page *find_slot(struct index_page *slots, size_t slot_count, uint64_t number)
{
    size_t at = (size_t)(number * UINT64_C(0x9E3779B97F4A7C15) >> 32);
    for (;; at++) {
        struct index_page *slot = &slots[at & (slot_count - 1)];
        if (!slot->lines || slot->number == number)
            return slot;
    }
}

static struct index_line *find_line(struct address_index *index, uint64_t address)
{
    uint64_t line = address / 8 / INDEX_LINE_BITS, number = line / PAGE_LINES;
    if (index->latest.number != number || !index->latest.lines) {
        if (!index->slots)
            return NULL;
        index->latest = *find_slot(index->slots, index->slot_count, number);
    }
    return index->latest.lines ? &index->latest.lines[line % PAGE_LINES] : NULL;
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

static struct index_line *add_page(struct address_index *index, uint64_t address,
                                   struct error *error)
{
    if (index->page_count * 2 >= index->slot_count && !grow_slots(index, error))
        return NULL;
    if (index->block_count == 0 || index->block_used == BLOCK_BYTES) {
        if (!array_reserve(&index->blocks, &index->block_capacity, index->block_count + 1, error) ||
            !scratch_allocate(index->scratch, BLOCK_BYTES, &index->blocks[index->block_count],
                              error))
            return NULL;
        index->block_count++;
        index->block_used = 0;
    }
    struct index_line *block = index->blocks[index->block_count - 1].data;
    uint64_t line = address / 8 / INDEX_LINE_BITS;
    index->latest = (struct index_page){.number = line / PAGE_LINES,
                                        .lines = block + index->block_used / sizeof *block};
    index->block_used += PAGE_BYTES;
    index->page_count++;
    *find_slot(index->slots, index->slot_count, index->latest.number) = index->latest;
    return &index->latest.lines[line % PAGE_LINES];
}

bool address_index_add(struct address_index *index, uint64_t address, struct error *error)
{
    struct index_line *line = find_line(index, address);
    if (!line)
        line = add_page(index, address, error);
    if (!line)
        return false;
    uint64_t bit = address / 8 % INDEX_LINE_BITS;
    line->words[bit / 64] |= UINT64_C(1) << bit % 64;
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
        for (size_t line = 0; line < PAGE_LINES; line++)
            before = number_line(&pages[i].lines[line], before);
    free(pages);
    return true;
}

const struct index_line *address_index_prefetch(struct address_index *index, uint64_t address)
{
    const struct index_line *line = find_line(index, address);
    __builtin_prefetch(line);
    return line;
}

void address_index_free(struct address_index *index)
{
    for (size_t i = 0; i < index->block_count; i++)
        scratch_free(index->scratch, &index->blocks[i]);
    free(index->blocks);
    free(index->slots);
}
