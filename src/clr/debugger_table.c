#include "clr/debugger_table.h"

enum { TABLE_VERSION = 2, GENERATION_COUNT = 5, MAX_GENERATION_SIZE = 1024 };

/* The table's words. The runtime changes the version, its first byte, with any change to them. */
enum {
    FORMAT = 0,
    GENERATION_SIZE = 1,
    GENERATIONS_IN_ALL = 2,
    GENERATIONS = 6, /* 0 under Server GC */
    BACKGROUND_STATE = 9,
    CURRENT_REGION = 10,
    ALLOCATION_END = 15,
    FINALIZER_QUEUE = 18,
    HEAP_COUNT = 22,
    HEAPS = 23,
    CHANGES_UNDER_WAY = 24,
    HANDLE_MAP = 29,
    HEAP_FIELDS = 30, /* these two point to lists of 32-bit offsets, with -1 for what a GC lacks */
    GENERATION_FIELDS = 31,
    BOOKKEEPING = 32,
    WORD_COUNT
};

/* What each heap has: the word with its address under Workstation GC, and its place among the
 * offsets under Server GC. */
static const struct {
    enum clr_item item;
    size_t word, field;
} heap_members[] = {
    {CLR_HEAP_GENERATIONS, GENERATIONS, 18},
    {CLR_HEAP_CURRENT_REGION, CURRENT_REGION, 1},
    {CLR_HEAP_ALLOCATION_END, ALLOCATION_END, 0},
    {CLR_HEAP_FINALIZER_QUEUE, FINALIZER_QUEUE, 2},
};
enum { HEAP_FIELD_COUNT = 19 };

static bool read_table(const struct clr *clr, const uintptr_t *table, clr_item_setter *set,
                       void *context)
{
    struct {
        int32_t allocation_context, first_region, allocation_start;
    } generation;
    int32_t heap_fields[HEAP_FIELD_COUNT] = {0};
    bool is_server = !table[GENERATIONS];
    if (!clr_read(clr, table[GENERATION_FIELDS], &generation, sizeof generation) ||
        (uintptr_t)generation.first_region >= table[GENERATION_SIZE] ||
        (is_server && !clr_read(clr, table[HEAP_FIELDS], heap_fields, sizeof heap_fields)))
        return false;
    set(context, CLR_GENERATION_SIZE, (int64_t)table[GENERATION_SIZE]);
    set(context, CLR_GENERATION_FIRST_REGION, generation.first_region);
    if (generation.allocation_start != -1)
        set(context, CLR_GENERATION_START, generation.allocation_start);
    set(context, CLR_BACKGROUND_STATE, (int64_t)table[BACKGROUND_STATE]);
    set(context, CLR_GC_CHANGES_UNDER_WAY, (int64_t)table[CHANGES_UNDER_WAY]);
    set(context, CLR_HANDLE_MAP, (int64_t)table[HANDLE_MAP]);
    set(context, CLR_GC_BOOKKEEPING, (int64_t)table[BOOKKEEPING]);
    if (is_server) {
        set(context, CLR_GC_HEAP_COUNT, (int64_t)table[HEAP_COUNT]);
        set(context, CLR_GC_HEAPS, (int64_t)table[HEAPS]);
    }
    for (size_t i = 0; i < sizeof heap_members / sizeof *heap_members; i++)
        set(context, heap_members[i].item,
            is_server ? heap_fields[heap_members[i].field] : (int64_t)table[heap_members[i].word]);
    return true;
}

void clr_debugger_table_read(const struct clr *clr, uintptr_t data, size_t data_size,
                             clr_item_setter *set, void *context)
{
    size_t padding = -data % sizeof(uintptr_t);
    size_t count = data_size > padding ? (data_size - padding) / sizeof(uintptr_t) : 0;
    const uintptr_t *words = clr_view(clr, data + padding, count * sizeof *words);
    for (size_t at = 0; words && at + WORD_COUNT <= count; at++) {
        const uintptr_t *table = words + at;
        if (table[GENERATIONS_IN_ALL] == GENERATION_COUNT &&
            (uint8_t)table[FORMAT] == TABLE_VERSION &&
            table[GENERATION_SIZE] <= MAX_GENERATION_SIZE && read_table(clr, table, set, context))
            return;
    }
}
