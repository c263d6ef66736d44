/* The hash of a whole string, over its UTF-16 bytes. Files store it, so it never changes. */
#ifndef HEAPDB_WIRE_STRING_HASH_H
#define HEAPDB_WIRE_STRING_HASH_H

#include <stdint.h>
#include <string.h>

static inline uint64_t string_hash(const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t offset = 0; offset < size; offset += sizeof hash) {
        uint64_t word = 0;
        if (__builtin_expect(size - offset >= sizeof word, 1))
            memcpy(&word, (const char *)bytes + offset, sizeof word);
        else
            memcpy(&word, (const char *)bytes + offset, size - offset);
        hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
        hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
        hash ^= hash >> 29;
    }
    return hash;
}

#endif
