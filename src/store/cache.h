/* Data derived from a snapshot, kept under $XDG_CACHE_HOME/heapdb: disposable, owner-only and
 * capped in size. A cache that is missing, damaged or unwritable is never an error. */
#ifndef HEAPDB_STORE_CACHE_H
#define HEAPDB_STORE_CACHE_H

#include "base/workers.h"
#include "store/snapshot.h"

struct cache_part {
    const void *data; /* 8-byte aligned when it comes from the cache */
    size_t size;
};

struct cache_entry;

/* Maps the entry and fills in its `part_count` parts, or returns NULL. `kind` names the data and
 * its version, such as "dominators-1". */
struct cache_entry *cache_open(const struct snapshot *snapshot, const char *kind,
                               struct cache_part *parts, size_t part_count);
/* Takes NULL. */
void cache_close(struct cache_entry *entry);

/* Keeps nothing of a temporary store, whose snapshots no later command can ask for. */
void cache_save(const struct store *store, const struct snapshot *snapshot, const char *kind,
                const struct cache_part *parts, size_t part_count);

/* The same in steps. This drops old entries, and says whether drafts of that size may be begun. */
bool cache_make_room(const struct store *store, uint64_t size);

struct cache_draft;

/* The workers, which may be NULL, write the parts' data; that must stay as it is until the end.
 * NULL if there is no place for it. */
struct cache_draft *cache_draft_begin(const struct snapshot *snapshot, const char *kind,
                                      const struct cache_part *parts, size_t part_count,
                                      struct workers *workers);
/* Writes what no worker has begun. */
void cache_draft_write_rest(struct cache_draft *draft);
/* Frees the draft. Gives the new entry and its parts, or NULL if nothing was saved. */
struct cache_entry *cache_draft_end(struct cache_draft *draft, struct cache_part *parts);

/* Takes the entry out of the process's resident memory; what is read again comes back. Takes NULL.
 */
void cache_release(const struct cache_entry *entry);

/* A file of zeroes with no name, whose room on the cache's disk is reserved. -1 if there is no such
 * room, or that disk is itself memory. */
int cache_scratch_file(uint64_t size);

#endif
