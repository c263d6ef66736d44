#include "agent/malloc/sizes.h"

enum { SLOT_BITS = 16, SLOT_COUNT = 1 << SLOT_BITS, MAX_ROWS = SLOT_COUNT / 16 * 15 };

struct size_table {
    size_t count;
    uint16_t slots[SLOT_COUNT]; /* 0, or one more than a row's index */
    struct size_row rows[MAX_ROWS];
};

struct size_table *sizes_create(struct malloc_heap *heap)
{
    return pages_take(heap, sizeof(struct size_table));
}

struct size_row *sizes_row(struct size_table *table, uint64_t size)
{
    uint64_t at = size * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS);
    while (table->slots[at] && table->rows[table->slots[at] - 1].size != size)
        at = (at + 1) % SLOT_COUNT;
    if (!table->slots[at]) {
        if (table->count == MAX_ROWS)
            return NULL;
        table->rows[table->count++].size = size;
        table->slots[at] = (uint16_t)table->count;
    }
    return &table->rows[table->slots[at] - 1];
}

static uint64_t bytes_of(struct size_row row)
{
    return row.size * row.count;
}

size_t sizes_pick(const struct size_table *table, struct size_row *rows, size_t capacity)
{
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct size_row row = table->rows[i];
        if (count == capacity && bytes_of(row) <= bytes_of(rows[count - 1]))
            continue;
        size_t at = count < capacity ? count++ : count - 1;
        for (; at && bytes_of(rows[at - 1]) < bytes_of(row); at--)
            rows[at] = rows[at - 1];
        rows[at] = row;
    }
    return count;
}
