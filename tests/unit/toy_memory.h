/* The memory of a process that is not ours: its addresses would fault if they were followed. */
#ifndef HEAPDB_TESTS_TOY_MEMORY_H
#define HEAPDB_TESTS_TOY_MEMORY_H

#include "clr/layout.h"

struct toy_memory {
    struct clr clr;
    struct clr_layout layout; /* for the test to open */
    size_t used;
    _Alignas(16) uint8_t bytes[1 << 20];
};

/* The caller frees it. */
struct toy_memory *toy_memory_create(void);
/* Copies the bytes in, or zeros for NULL, and returns their address there. */
uintptr_t toy_memory_add(struct toy_memory *memory, const void *bytes, size_t size);
/* For changing what lies at an address. */
void *toy_memory_at(struct toy_memory *memory, uintptr_t address);
/* Adds a contract descriptor, and returns its address. */
uintptr_t toy_memory_add_descriptor(struct toy_memory *memory, const char *json,
                                    const uintptr_t *pointers, uint32_t pointer_count);

#endif
