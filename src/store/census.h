/* Per-class figures, stored as the changes from one snapshot of a recording to the next. */
#ifndef HEAPDB_STORE_CENSUS_H
#define HEAPDB_STORE_CENSUS_H

#include "store/snapshot.h"

/* The latest live figures of the recording that was written last. Zero-initialise. */
struct census_state {
    int64_t recording_id;         /* 0 when nothing is known */
    struct census_class *classes; /* by class id */
    size_t class_capacity;
    uint32_t *listed; /* the ids that are in `recording_classes` */
    size_t listed_count, listed_capacity;
    uint32_t live_checksum;
};

void census_forget(struct census_state *state);

/* Writes what changed, and fills in the snapshot's totals. On failure, roll back. */
bool census_write(struct store *store, struct snapshot *snapshot, const struct class_stat *stats,
                  size_t count, int64_t *checksum, struct error *error);

/* Removes the changes that no snapshot needs any more, in the gap around `deleted_id`. */
bool census_prune(struct store *store, int64_t recording_id, int64_t deleted_id,
                  struct error *error);

/* A census's checksum is the sum of these over all classes. Both are 0 when there is nothing. */
uint32_t census_live_checksum(const struct class_stat *stat);
uint32_t census_freed_checksum(const struct class_stat *stat, bool has_freed);

#endif
