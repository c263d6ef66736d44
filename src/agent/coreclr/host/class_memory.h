/* This process's memory, for checking thousands of classes in one pause. Classes lie close
 * together, so the kernel is asked once for a whole block, and the rest are plain loads. That is
 * only for what the runtime keeps while the world is stopped. */
#ifndef HEAPDB_CORECLR_CLASS_MEMORY_H
#define HEAPDB_CORECLR_CLASS_MEMORY_H

#include "clr/layout.h"

enum { CLASS_MEMORY_BLOCKS = 1024 };

struct class_memory {
    struct clr clr;
    const struct clr *checked;
    struct class_block {
        uintptr_t start;
        bool is_readable; /* all of it */
    } blocks[CLASS_MEMORY_BLOCKS];
};

/* `checked` reads this process too, and outlives it. There is nothing to close. */
void class_memory_open(struct class_memory *memory, const struct clr *checked);

#endif
