#include "agent/memory/glibc_blocks.h"

#include <stdbool.h>
#include <unistd.h>

enum { HEAP_ARENA, HEAP_PREVIOUS, HEAP_SIZE_IN_USE, HEAP_WRITABLE_SIZE };
enum { CHUNK_PREVIOUS_SIZE, CHUNK_SIZE };
enum { CHUNK_IS_MAPPED = 0x2, LARGEST_HEAP_HEAD = 64 };

static bool fits(uintptr_t address, size_t size, uintptr_t end)
{
    return size && size % (size_t)getpagesize() == 0 && size <= end - address;
}

size_t glibc_heap_size(uintptr_t address, const uintptr_t words[GLIBC_HEAD_WORDS], uintptr_t end)
{
    /* An arena lies in its first heap, just after that one's head. */
    uintptr_t head_size = words[HEAP_ARENA] % GLIBC_HEAP_ALIGNMENT;
    bool is_first = words[HEAP_ARENA] - head_size == address;
    size_t size = words[HEAP_WRITABLE_SIZE];
    if (address % GLIBC_HEAP_ALIGNMENT || head_size < GLIBC_HEAD_WORDS * sizeof *words ||
        head_size > LARGEST_HEAP_HEAD || words[HEAP_PREVIOUS] % GLIBC_HEAP_ALIGNMENT ||
        is_first != !words[HEAP_PREVIOUS] || words[HEAP_SIZE_IN_USE] > size ||
        size > GLIBC_HEAP_ALIGNMENT)
        return 0;
    /* It may have grown since `end` was read. */
    size = size < end - address ? size : end - address;
    return fits(address, size, end) ? size : 0;
}

size_t glibc_mapped_chunk_size(uintptr_t address, const uintptr_t words[GLIBC_HEAD_WORDS],
                               uintptr_t end)
{
    size_t size = words[CHUNK_SIZE] - CHUNK_IS_MAPPED;
    return !words[CHUNK_PREVIOUS_SIZE] && fits(address, size, end) ? size : 0;
}
