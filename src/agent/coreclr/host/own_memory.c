#include "agent/coreclr/host/own_memory.h"

static const struct peeker *peeker_of(const struct clr *clr)
{
    return &((const struct own_memory *)clr)->peeker;
}

static bool read_own(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    return peek(peeker_of(clr), address, bytes, size);
}

static const void *view_own(const struct clr *clr, uintptr_t address, size_t size)
{
    return peek_range(peeker_of(clr), address, size) ? (const void *)address : NULL;
}

bool own_memory_open(struct own_memory *memory, const struct clr_layout *layout)
{
    memory->clr = (struct clr){.read = read_own, .view = view_own, .layout = layout};
    return peeker_open(&memory->peeker);
}

void own_memory_close(struct own_memory *memory)
{
    peeker_close(&memory->peeker);
}
