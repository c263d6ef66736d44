/* Copying the recordings of one file into another. */
#ifndef HEAPDB_STORE_MERGE_H
#define HEAPDB_STORE_MERGE_H

#include "store/store.h"

struct merge_totals {
    int64_t recordings, snapshots;
    int64_t repeated_recordings; /* that were there already, and were left out */
    int64_t damaged_parts;       /* that were left out */
};

/* Adds every recording of `source`, all or none, with new ids, and adds to `totals`. With
 * `skips_damage`, a part that fails its checks gets a warning instead of ending the merge. */
bool store_merge(struct store *target, struct store *source, bool skips_damage,
                 struct merge_totals *totals, struct error *error);

#endif
