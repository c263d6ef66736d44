#include "toy_memory.h"

#include <string.h>

#include "suite.h"

/* Above all that a process can map. */
#define FIRST_ADDRESS (UINT64_C(1) << 60)

static const void *view(const struct clr *clr, uintptr_t address, size_t size)
{
    const struct toy_memory *memory = (const struct toy_memory *)clr;
    uintptr_t offset = address - FIRST_ADDRESS;
    return offset <= memory->used && size <= memory->used - offset ? memory->bytes + offset : NULL;
}

static bool copy(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    const void *there = view(clr, address, size);
    CU_ASSERT(size <= CLR_LONGEST_READ);
    return there && memcpy(bytes, there, size);
}

struct toy_memory *toy_memory_create(void)
{
    struct toy_memory *memory = calloc(1, sizeof *memory);
    REQUIRE(memory);
    memory->clr = (struct clr){.read = copy, .view = view, .layout = &memory->layout};
    return memory;
}

uintptr_t toy_memory_add(struct toy_memory *memory, const void *bytes, size_t size)
{
    size_t offset = (memory->used + 15) / 16 * 16;
    REQUIRE(offset + size <= sizeof memory->bytes);
    if (bytes)
        memcpy(memory->bytes + offset, bytes, size);
    else
        memset(memory->bytes + offset, 0, size);
    memory->used = offset + size;
    return FIRST_ADDRESS + offset;
}

void *toy_memory_at(struct toy_memory *memory, uintptr_t address)
{
    REQUIRE(address - FIRST_ADDRESS < memory->used);
    return memory->bytes + (address - FIRST_ADDRESS);
}

uintptr_t toy_memory_add_descriptor(struct toy_memory *memory, const char *json,
                                    const uintptr_t *pointers, uint32_t pointer_count)
{
    struct {
        char mark[8];
        uint32_t flags, json_size;
        uintptr_t json;
        uint64_t pointer_count;
        uintptr_t pointers;
    } header = {"DNCCDAC", 1, (uint32_t)strlen(json), 0, pointer_count, 0};
    header.pointers = toy_memory_add(memory, pointers, pointer_count * sizeof *pointers);
    header.json = toy_memory_add(memory, json, header.json_size);
    return toy_memory_add(memory, &header, sizeof header);
}
