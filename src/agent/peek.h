/* Reading memory that may not be there, without a fault. It costs two system calls, and uses only
 * those that no sandbox forbids. */
#ifndef HEAPDB_AGENT_PEEK_H
#define HEAPDB_AGENT_PEEK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct peeker {
    int pipe[2];
};

bool peeker_open(struct peeker *peeker);
void peeker_close(struct peeker *peeker);

/* At most 4096 bytes. */
bool peek(struct peeker *peeker, uintptr_t address, void *bytes, size_t size);
/* 0 where there is nothing to read. */
uintptr_t peek_word(struct peeker *peeker, uintptr_t address);
/* The same for the word that is `index` words further on. */
uintptr_t peek_at(struct peeker *peeker, uintptr_t address, uintptr_t index);

/* False for a small number or a word that is not aligned, which saves a peek. */
static inline bool may_be_address(uintptr_t word)
{
    return word > UINT16_MAX && word % sizeof(uintptr_t) == 0;
}

#endif
