/* A hash map from byte strings (text, or any plain struct) to 64-bit values. Zero-initialise. */
#ifndef HEAPDB_BASE_MAP_H
#define HEAPDB_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct map_entry {
    uint64_t hash;
    int64_t value;
    size_t key_offset, key_size;
};

struct map {
    struct map_entry *entries; /* `count` of them, in the order they were added */
    size_t count, entry_capacity;
    uint32_t *slots; /* entry number + 1, or 0 */
    size_t slot_count;
    char *keys;
    size_t keys_size, keys_capacity;
};

/* Pointers from these two hold until the next `map_insert`. */
int64_t *map_find(const struct map *map, const void *key, size_t key_size);
/* Finds the key's value, or adds it as 0. Returns NULL on failure. */
int64_t *map_insert(struct map *map, const void *key, size_t key_size, struct error *error);

/* The key of `entries[index]`: 8-byte aligned, and followed by a NUL. */
const void *map_key(const struct map *map, size_t index);
void map_free(struct map *map);

#endif
