/* The memory of a process that runs CoreCLR: our own, or one in a dump. An address is a number in
 * that process, and is followed only through these functions, which fail instead of faulting.
 * They take no lock and allocate nothing, so they may run while the world is stopped. */
#ifndef HEAPDB_CLR_MEMORY_H
#define HEAPDB_CLR_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct clr_layout;

enum { CLR_LONGEST_READ = 4096 };

/* A runtime to read. A source of memory has this as its first member. */
struct clr {
    /* Copies all `size` bytes, at most CLR_LONGEST_READ, or returns false. */
    bool (*read)(const struct clr *clr, uintptr_t address, void *bytes, size_t size);
    /* The range in place, or NULL unless all of it can be read. It costs a look at each page, and
     * holds for as long as the runtime keeps that memory. */
    const void *(*view)(const struct clr *clr, uintptr_t address, size_t size);
    const struct clr_layout *layout;
};

static inline bool clr_read(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    return clr->read(clr, address, bytes, size);
}

static inline const void *clr_view(const struct clr *clr, uintptr_t address, size_t size)
{
    return clr->view(clr, address, size);
}

/* 0 where there is nothing to read. */
static inline uintptr_t clr_word(const struct clr *clr, uintptr_t address)
{
    uintptr_t word = 0;
    return clr_read(clr, address, &word, sizeof word) ? word : 0;
}

/* The same for an element of an array of words, which may be at 0. */
static inline uintptr_t clr_element(const struct clr *clr, uintptr_t array, uintptr_t index)
{
    return array ? clr_word(clr, array + index * sizeof(uintptr_t)) : 0;
}

/* False for a small number or a word that is not aligned, which saves a read. */
static inline bool may_be_address(uintptr_t word)
{
    return word > UINT16_MAX && word % sizeof(uintptr_t) == 0;
}

#endif
