/* Recognising what glibc's malloc has mapped, by its first words. Nothing here reads memory, locks
 * or allocates, so it may run anywhere, in a forked child too. The third kind of malloc's memory,
 * the main arena's, is the mapping called [heap]. */
#ifndef HEAPDB_AGENT_MEMORY_GLIBC_BLOCKS_H
#define HEAPDB_AGENT_MEMORY_GLIBC_BLOCKS_H

#include <stddef.h>
#include <stdint.h>

/* Each other arena has one heap or more, each with this much address space, and aligned to it. */
enum { GLIBC_HEAP_ALIGNMENT = 64 << 20 };
enum { GLIBC_HEAD_WORDS = 4 };

/* Both take the words at `address`, which starts a page, and the end of its mapping. They return
 * the block's size in whole pages, or 0 if none starts there. */

/* The writable part of an arena's heap. */
size_t glibc_heap_size(uintptr_t address, const uintptr_t words[GLIBC_HEAD_WORDS], uintptr_t end);
/* A large chunk that malloc mapped by itself. The kernel joins it with its neighbours. */
size_t glibc_mapped_chunk_size(uintptr_t address, const uintptr_t words[GLIBC_HEAD_WORDS],
                               uintptr_t end);

#endif
