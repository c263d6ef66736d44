/* The live samples of a snapshot that the program still holds. */
#ifndef HEAPDB_ANALYSIS_SURVIVORS_H
#define HEAPDB_ANALYSIS_SURVIVORS_H

#include "analysis/heap.h"
#include "store/live_samples.h"

struct survivors {
    struct live_sample *samples; /* by object id */
    size_t count;
    int64_t conservative_bytes; /* of those, what conservative roots alone reach */
    /* Left out, as fresh garbage looks the same: what is itself the target of a stack word and has
     * no precise root, and what the finalizer queue holds. */
    int64_t stack_word_bytes, finalizing_bytes;
};

/* The caller frees `survivors->samples`, also after a failure. */
bool survivors_load(const struct heap *heap, struct survivors *survivors, struct error *error);
bool survivors_include(const struct survivors *survivors, int64_t object_id);

/* The latest snapshot whose objects were followed, in one recording or, for 0, in any.
 * `*snapshot_id` is UNMEASURED when there is none. */
bool survivors_latest_snapshot(struct store *store, int64_t recording_id, int64_t *snapshot_id,
                               struct error *error);

#endif
