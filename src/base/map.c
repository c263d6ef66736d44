#include "base/map.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/array.h"

static uint32_t *find_slot(const struct map *map, uint64_t hash, const void *key, size_t key_size)
{
    for (size_t at = hash;; at++) {
        uint32_t *slot = &map->slots[at & (map->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct map_entry *entry = &map->entries[*slot - 1];
        if (entry->hash == hash && entry->key_size == key_size &&
            memcmp(map->keys + entry->key_offset, key, key_size) == 0)
            return slot;
    }
}

static bool grow_slots(struct map *map, struct error *error)
{
    size_t slot_count = map->slot_count ? map->slot_count * 2 : 16;
    uint32_t *slots = slot_count <= UINT32_MAX ? calloc(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return error_no_memory(error);
    free(map->slots);
    map->slots = slots;
    map->slot_count = slot_count;
    for (size_t i = 0; i < map->count; i++) {
        const struct map_entry *entry = &map->entries[i];
        *find_slot(map, entry->hash, map_key(map, i), entry->key_size) = (uint32_t)i + 1;
    }
    return true;
}

int64_t *map_find(const struct map *map, const void *key, size_t key_size)
{
    if (!map->count)
        return NULL;
    uint32_t found = *find_slot(map, XXH3_64bits(key, key_size), key, key_size);
    return found ? &map->entries[found - 1].value : NULL;
}

int64_t *map_insert(struct map *map, const void *key, size_t key_size, struct error *error)
{
    if (map->count * 2 >= map->slot_count && !grow_slots(map, error))
        return NULL;
    uint64_t hash = XXH3_64bits(key, key_size);
    uint32_t *slot = find_slot(map, hash, key, key_size);
    if (!*slot) {
        size_t keys_size = map->keys_size + (key_size | 7) + 1;
        if (!array_reserve(&map->keys, &map->keys_capacity, keys_size, error) ||
            !array_reserve(&map->entries, &map->entry_capacity, map->count + 1, error))
            return NULL;
        memcpy(map->keys + map->keys_size, key, key_size);
        map->entries[map->count] =
            (struct map_entry){.hash = hash, .key_offset = map->keys_size, .key_size = key_size};
        map->keys_size = keys_size;
        *slot = (uint32_t)++map->count;
    }
    return &map->entries[*slot - 1].value;
}

const void *map_key(const struct map *map, size_t index)
{
    return map->keys + map->entries[index].key_offset;
}

void map_free(struct map *map)
{
    free(map->entries);
    free(map->slots);
    free(map->keys);
    *map = (struct map){0};
}
