/* Keeping an endless recording's file under a size. */
#ifndef HEAPDB_STORE_RING_H
#define HEAPDB_STORE_RING_H

#include "store/store.h"

/* Drops the recording's oldest snapshots and allocation samples, those with the trigger "memory"
 * last, until the file is under `limit_bytes`. Metadata, checkpoints, the first rundown and every
 * name that the rest needs stay. Call it after each commit; it is cheap while there is room.
 * `*fits` is false when what must stay is already too large. */
bool ring_trim(struct store *store, int64_t recording_id, int64_t limit_bytes, bool *fits,
               struct error *error);

#endif
