/* The sampled objects that a full snapshot contains, and where each was allocated. */
#ifndef HEAPDB_STORE_LIVE_SAMPLES_H
#define HEAPDB_STORE_LIVE_SAMPLES_H

#include "store/snapshot.h"

/* So that no sum of a snapshot's samples overflows. */
#define MAX_LIVE_SAMPLE_BYTES (INT64_C(1) << 44)
enum { MAX_LIVE_SAMPLES = 1 << 18 };

struct live_sample {
    uint32_t object_id;
    int64_t stack_id;
    int64_t time_ns;      /* of its allocation */
    int64_t count, bytes; /* what it stands for */
};

/* By object id. Garbage is among them, so ask what reaches each. A snapshot whose objects were not
 * followed has none, and an UNMEASURED `live_sample_count`. The caller frees the array. */
bool snapshot_live_samples(struct store *store, int64_t snapshot_id, struct live_sample **samples,
                           size_t *count, struct error *error);

#endif
