#include "clr/row_table.h"

#include "clr/signature.h"

bool row_block_read(const struct clr *clr, uintptr_t address, struct row_block *block)
{
    return CLR_MEMBERS(clr, address, block, CLR_ROWS_NEXT, CLR_ROWS_VALUES, CLR_ROWS_COUNT,
                       CLR_ROWS_FLAG_MASK);
}

uintptr_t row_table_get(const struct clr *clr, uintptr_t table, uint32_t token)
{
    struct row_block block;
    if (!row_block_read(clr, table, &block) || block.flag_mask >= sizeof(uintptr_t))
        return 0;
    uintptr_t flag_mask = block.flag_mask, row = TOKEN_ROW(token);
    for (int blocks = 1; row >= block.count; blocks++) {
        row -= block.count;
        if (blocks == MAX_ROW_BLOCKS || !row_block_read(clr, block.next, &block) || !block.count)
            return 0;
    }
    return clr_element(clr, block.values, row) & ~flag_mask;
}

uint32_t row_table_first_added(const struct clr *clr, uintptr_t table)
{
    struct row_block block;
    return row_block_read(clr, table, &block) && block.next ? (uint32_t)block.count : 0;
}
