#include "agent/coreclr/host/rehearsed_memory.h"

#include <string.h>

#include "agent/coreclr/host/own_objects.h"

/* No read is longer, so one lies on two pages at most. */
enum { PAGE = CLR_LONGEST_READ };

/* Where the page is, or else the empty slot for it. */
static uintptr_t *find_slot(struct rehearsed_memory *memory, uintptr_t address)
{
    uintptr_t page = address / PAGE;
    for (size_t at = (size_t)(page * UINT64_C(0x9e3779b97f4a7c15) >> 32);; at++) {
        uintptr_t *slot = &memory->pages[at % REHEARSED_SLOT_COUNT];
        if (*slot == page || !*slot)
            return slot;
    }
}

static void remember(struct rehearsed_memory *memory, uintptr_t address)
{
    uintptr_t *slot = find_slot(memory, address);
    if (!*slot && memory->page_count < REHEARSED_SLOT_COUNT * 3 / 4) {
        *slot = address / PAGE;
        memory->page_count++;
    }
}

static bool read_rehearsed(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    struct rehearsed_memory *memory = (struct rehearsed_memory *)(uintptr_t)clr;
    uintptr_t last = address + size - 1;
    if (memory->is_stopped && *find_slot(memory, address) &&
        (last / PAGE == address / PAGE || *find_slot(memory, last))) {
        if (size == sizeof(uintptr_t))
            memcpy(bytes, pointer_to(address), sizeof(uintptr_t));
        else
            memcpy(bytes, pointer_to(address), size);
        return true;
    }
    if (!clr_read(&memory->checked.clr, address, bytes, size))
        return false;
    remember(memory, address);
    remember(memory, last);
    return true;
}

static const void *view_checked(const struct clr *clr, uintptr_t address, size_t size)
{
    return clr_view(&((const struct rehearsed_memory *)clr)->checked.clr, address, size);
}

bool rehearsed_memory_open(struct rehearsed_memory *memory, const struct clr_layout *layout)
{
    memory->clr = (struct clr){.read = read_rehearsed, .view = view_checked, .layout = layout};
    return own_memory_open(&memory->checked, layout);
}

void rehearsed_memory_close(struct rehearsed_memory *memory)
{
    own_memory_close(&memory->checked);
}
