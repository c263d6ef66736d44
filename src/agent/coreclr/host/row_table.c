#include "agent/coreclr/host/row_table.h"

#include "agent/coreclr/host/signature.h"

uintptr_t row_table_get(struct peeker *peeker, uintptr_t table, uint32_t token)
{
    struct row_block block;
    if (!peek(peeker, table, &block, sizeof block) || block.flag_mask >= sizeof(uintptr_t))
        return 0;
    uintptr_t flag_mask = block.flag_mask;
    uint32_t row = TOKEN_ROW(token);
    for (int blocks = 1; row >= block.count; blocks++) {
        row -= block.count;
        if (blocks == MAX_ROW_BLOCKS || !peek(peeker, block.next, &block, sizeof block) ||
            !block.count)
            return 0;
    }
    return peek_at(peeker, block.values, row) & ~flag_mask;
}

uint32_t row_table_first_added(struct peeker *peeker, uintptr_t table)
{
    struct row_block block;
    return peek(peeker, table, &block, sizeof block) && block.next ? block.count : 0;
}
