/* A segment has a bit for each handle that is free. A table also keeps some free handles of each
 * kind at hand, which their segments take to be in use. */
#include "clr/handle_counts.h"

#include <string.h>

struct segment {
    uintptr_t blocks;
    uint64_t free_masks[HANDLE_BLOCK_COUNT];
    uint8_t kinds[HANDLE_BLOCK_COUNT];
};

static enum gc_handle_kind kind_of(uint8_t number)
{
    static const enum gc_handle_kind kinds[] = {
        GC_HANDLES_WEAK,      GC_HANDLES_WEAK_LONG, GC_HANDLES_STRONG,
        GC_HANDLES_PINNED,    GC_HANDLES_OTHER,     GC_HANDLES_REF_COUNTED,
        GC_HANDLES_DEPENDENT, GC_HANDLES_PINNED, /* for overlapped I/O */
    };
    return number < sizeof kinds / sizeof *kinds ? kinds[number] : GC_HANDLES_OTHER;
}

/* The last number is that of the blocks with dependent handles' values. */
static bool has_handles(const struct clr *clr, uint8_t number)
{
    return number < clr_value(clr, CLR_HANDLE_KIND_COUNT) - 1;
}

/* A version may have caches for fewer kinds than it has numbers, so the end may be unreadable. */
static void read_table(struct handle_counting *counting, uintptr_t table)
{
    enum { STEP = 128 };
    counting->table = table;
    for (size_t at = 0; at < HANDLE_TABLE_WORDS; at += STEP) {
        uintptr_t *words = counting->table_words + at;
        if (!clr_read(counting->clr, table + at * sizeof *words, words, STEP * sizeof *words))
            memset(words, 0, STEP * sizeof *words);
    }
}

/* The table's head has a word for each kind, and the kinds' caches follow it in order. */
static bool is_place_for_free_handle(const struct clr *clr, size_t offset, uint8_t number)
{
    size_t head = clr_value(clr, CLR_HANDLE_TABLE_MOST_HEAD);
    size_t cache = clr_value(clr, CLR_HANDLE_CACHE_SIZE);
    return offset < head || offset - number * cache < cache + head;
}

static void mark_cached_as_free(const struct handle_counting *counting, struct segment *segment)
{
    for (size_t i = 0; i < HANDLE_TABLE_WORDS; i++) {
        uintptr_t slot = (counting->table_words[i] - segment->blocks) / sizeof(uintptr_t);
        size_t block = slot / HANDLE_BLOCK_LENGTH;
        if (block < HANDLE_BLOCK_COUNT &&
            is_place_for_free_handle(counting->clr, i * sizeof(uintptr_t), segment->kinds[block]))
            segment->free_masks[block] |= UINT64_C(1) << slot % HANDLE_BLOCK_LENGTH;
    }
}

bool clr_handles_count_segment(void *context, uintptr_t table, uintptr_t address)
{
    struct handle_counting *counting = context;
    const struct clr *clr = counting->clr;
    if (table != counting->table)
        read_table(counting, table);
    struct segment segment = {.blocks = address + clr_value(clr, CLR_SEGMENT_BLOCKS)};
    if (!clr_read(clr, address + clr_value(clr, CLR_SEGMENT_FREE_MASKS), segment.free_masks,
                  sizeof segment.free_masks) ||
        !clr_read(clr, address + clr_value(clr, CLR_SEGMENT_KINDS), segment.kinds,
                  sizeof segment.kinds))
        return false;
    mark_cached_as_free(counting, &segment);
    for (size_t block = 0; block < HANDLE_BLOCK_COUNT; block++) {
        uint8_t number = segment.kinds[block];
        int used = __builtin_popcountll(~segment.free_masks[block]);
        if (number == NO_HANDLE_BLOCK ? used : number >= clr_value(clr, CLR_HANDLE_KIND_COUNT))
            return false;
        if (has_handles(clr, number))
            counting->counts[kind_of(number)] += used;
    }
    return true;
}
