#include "agent/coreclr/host/class_memory.h"

#include <string.h>

#include "agent/coreclr/host/own_objects.h"

/* The runtime reserves its memory for classes in multiples of this. */
enum { BLOCK_SIZE = 64 << 10 };

static bool read_class(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    struct class_memory *memory = (struct class_memory *)clr;
    struct class_block *block = &memory->blocks[address / BLOCK_SIZE % CLASS_MEMORY_BLOCKS];
    uintptr_t start = address - address % BLOCK_SIZE;
    if (block->start != start)
        *block = (struct class_block){start, clr_view(memory->checked, start, BLOCK_SIZE)};
    if (!block->is_readable || address - start + size > BLOCK_SIZE)
        return clr_read(memory->checked, address, bytes, size);
    memcpy(bytes, pointer_to(address), size);
    return true;
}

static const void *view_class(const struct clr *clr, uintptr_t address, size_t size)
{
    return clr_view(((const struct class_memory *)clr)->checked, address, size);
}

void class_memory_open(struct class_memory *memory, const struct clr *checked)
{
    *memory = (struct class_memory){
        .clr = {.read = read_class, .view = view_class, .layout = checked->layout},
        .checked = checked};
}
