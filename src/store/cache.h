/* Data derived from a snapshot, kept under $XDG_CACHE_HOME/heapdb: disposable, owner-only and
 * capped in size. A cache that is missing, damaged or unwritable is never an error. */
#ifndef HEAPDB_STORE_CACHE_H
#define HEAPDB_STORE_CACHE_H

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
/* The same, and then points the parts into the entry, so that the caller can free its own copy.
 * NULL, with the parts as they were, if nothing was saved. */
struct cache_entry *cache_save_and_map(const struct store *store, const struct snapshot *snapshot,
                                       const char *kind, struct cache_part *parts,
                                       size_t part_count);
/* Takes the entry out of the process's resident memory; what is read again comes back. Takes NULL.
 */
void cache_release(const struct cache_entry *entry);

/* A file of zeroes with no name, whose room on the cache's disk is reserved. -1 if there is no such
 * room, or that disk is itself memory. */
int cache_scratch_file(uint64_t size);

#endif
