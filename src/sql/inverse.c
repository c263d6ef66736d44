#include "sql/inverse.h"

#include <stdlib.h>

#include "analysis/memory.h"
#include "store/chunk.h"

enum {
    WORTH_CACHING = 50000, /* entries; fewer are indexed in about a millisecond */
    PREFETCH_DISTANCE = 16,
};

/* With `entries` NULL, counts each key's entries in `next`. Else puts each entry at its key's
 * `next`, which it moves on. */
typedef bool inverse_pass(struct object_reader *reader, uint32_t *next, size_t key_limit,
                          void *entries, struct error *error);

struct recipe {
    const char *cache_kind;
    inverse_pass *pass;
    size_t key_limit, entry_count, entry_size;
};

static bool pass_over_objects(struct object_reader *reader, uint32_t *next, size_t key_limit,
                              void *entries, struct error *error)
{
    struct object_chunk chunk = {.count = 1};
    for (size_t index = 0; chunk.count > 0; index++) {
        if (!object_reader_objects(reader, index, &chunk, error))
            return false;
        for (uint32_t i = 0; i < chunk.count; i++) {
            if (chunk.objects[i].class_id >= key_limit)
                return error_set(error, "an object has no class; the file is damaged");
            uint32_t at = next[chunk.objects[i].class_id]++;
            if (entries)
                ((uint32_t *)entries)[at] = chunk.first_id + i;
        }
    }
    return true;
}

static bool pass_over_refs(struct object_reader *reader, uint32_t *next, size_t key_limit,
                           void *entries, struct error *error)
{
    (void)key_limit;
    struct ref_chunk chunk = {.count = 1};
    for (size_t index = 0; chunk.count > 0; index++) {
        if (!object_reader_refs(reader, index, &chunk, error))
            return false;
        if (index >= UINT32_MAX / MAX_CHUNK_REFS)
            return error_set(error,
                             "too many references to look up by to_id; write +to_id to scan");
        for (uint32_t i = 0; i < chunk.count; i++) {
            if (i + PREFETCH_DISTANCE < chunk.count)
                __builtin_prefetch(&next[chunk.refs[i + PREFETCH_DISTANCE].to_id]);
            uint32_t at = next[chunk.refs[i].to_id]++;
            if (entries)
                ((struct referrer *)entries)[at] =
                    (struct referrer){chunk.refs[i].from_id, (uint32_t)index * MAX_CHUNK_REFS + i};
        }
    }
    return true;
}

/* Counting two places on and filling one place on leaves each key's start in its own place. */
static bool fill(const struct recipe *recipe, struct object_reader *reader, uint32_t *starts,
                 void *entries, struct error *error)
{
    if (!recipe->pass(reader, starts + 2, recipe->key_limit, NULL, error))
        return false;
    for (size_t key = 2; key <= recipe->key_limit; key++)
        starts[key] += starts[key - 1];
    return recipe->pass(reader, starts + 1, recipe->key_limit, entries, error);
}

static bool load(struct inverse *inverse, const struct snapshot *snapshot,
                 const struct recipe *recipe)
{
    struct cache_part parts[2];
    struct cache_entry *cached = cache_open(snapshot, recipe->cache_kind, parts, 2);
    if (cached)
        *inverse = (struct inverse){.starts = parts[0].data,
                                    .key_limit = parts[0].size / sizeof(uint32_t) - 1,
                                    .entries = parts[1].data,
                                    .cached = cached};
    return cached != NULL;
}

static bool load_or_build(struct inverse *inverse, const struct store *store,
                          const struct snapshot *snapshot, struct object_reader *reader,
                          const struct recipe *recipe, struct error *error)
{
    bool is_worth_caching = recipe->entry_count >= WORTH_CACHING;
    if (inverse->starts || (is_worth_caching && load(inverse, snapshot, recipe)))
        return true;
    uint64_t bytes =
        recipe->key_limit * sizeof(uint32_t) + recipe->entry_count * recipe->entry_size;
    if (!memory_require(bytes, (uint64_t)snapshot->stored_object_count, error))
        return false;
    uint32_t *starts = memory_array(recipe->key_limit + 2, sizeof *starts);
    void *entries = memory_array(recipe->entry_count + 1, recipe->entry_size);
    if (!((starts && entries) || error_no_memory(error)) ||
        !fill(recipe, reader, starts, entries, error)) {
        free(starts);
        free(entries);
        return false;
    }
    *inverse =
        (struct inverse){.starts = starts, .key_limit = recipe->key_limit, .entries = entries};
    struct cache_part parts[] = {{starts, (recipe->key_limit + 1) * sizeof *starts},
                                 {entries, recipe->entry_count * recipe->entry_size}};
    if (is_worth_caching)
        cache_save(store, snapshot, recipe->cache_kind, parts, 2);
    return true;
}

bool inverse_by_class(struct inverse *inverse, const struct store *store,
                      const struct snapshot *snapshot, struct object_reader *reader,
                      uint32_t class_limit, struct error *error)
{
    struct recipe recipe = {.cache_kind = "by-class-1",
                            .pass = pass_over_objects,
                            .key_limit = class_limit,
                            .entry_count = (size_t)snapshot->stored_object_count,
                            .entry_size = sizeof(uint32_t)};
    return load_or_build(inverse, store, snapshot, reader, &recipe, error);
}

bool inverse_by_target(struct inverse *inverse, const struct store *store,
                       const struct snapshot *snapshot, struct object_reader *reader,
                       struct error *error)
{
    struct recipe recipe = {.cache_kind = "by-target-1",
                            .pass = pass_over_refs,
                            .key_limit = (size_t)snapshot->stored_object_count + 1,
                            .entry_count = (size_t)snapshot->ref_count,
                            .entry_size = sizeof(struct referrer)};
    return load_or_build(inverse, store, snapshot, reader, &recipe, error);
}

void inverse_free(struct inverse *inverse)
{
    if (!inverse->cached) {
        free((void *)inverse->starts);
        free((void *)inverse->entries);
    }
    cache_close(inverse->cached);
    *inverse = (struct inverse){0};
}

struct entry_range inverse_find(const struct inverse *inverse, int64_t key)
{
    if (key < 0 || (uint64_t)key >= inverse->key_limit)
        return (struct entry_range){0};
    return (struct entry_range){inverse->starts[key], inverse->starts[key + 1]};
}
