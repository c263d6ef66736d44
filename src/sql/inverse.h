/* The indexes that a file does not hold: objects by class, and references by target. Each is built
 * in two passes over a snapshot, and then comes from the cache. */
#ifndef HEAPDB_SQL_INVERSE_H
#define HEAPDB_SQL_INVERSE_H

#include "store/cache.h"
#include "store/objects.h"

/* Zero-initialise. The entries of key k are those from `starts[k]` up to `starts[k + 1]`. */
struct inverse {
    const uint32_t *starts;
    size_t key_limit;
    const void *entries;
    struct cache_entry *cached; /* NULL when the two arrays are our own */
};

struct referrer {
    uint32_t from_id;
    uint32_t place; /* its chunk's index * MAX_CHUNK_REFS + its index there */
};

/* Both do nothing when the index is there. The entries are object ids, and `struct referrer`. */
bool inverse_by_class(struct inverse *inverse, const struct store *store,
                      const struct snapshot *snapshot, struct object_reader *reader,
                      uint32_t class_limit, struct error *error);
bool inverse_by_target(struct inverse *inverse, const struct store *store,
                       const struct snapshot *snapshot, struct object_reader *reader,
                       struct error *error);
void inverse_free(struct inverse *inverse);

struct entry_range {
    uint32_t next, end;
};

struct entry_range inverse_find(const struct inverse *inverse, int64_t key);

#endif
