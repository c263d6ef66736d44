/* A recording: one `collect`, `record` or import of one process. */
#ifndef HEAPDB_STORE_RECORDING_H
#define HEAPDB_STORE_RECORDING_H

#include "store/store.h"

struct recording {
    int64_t pid;             /* or UNMEASURED */
    const char *process_key; /* links the recordings of one process; NULL when unknown */
    int64_t started_unix_ns;
    int64_t clock_origin_ns; /* CLOCK_MONOTONIC at that moment, or UNMEASURED */
};

bool recording_begin(struct store *store, const struct recording *recording, int64_t *recording_id,
                     struct error *error);
/* `ended_by`: "collect", "import", "duration", "signal", "target-exit" or "error". It stays NULL
 * for a recorder that is still running or was killed. */
bool recording_end(struct store *store, int64_t recording_id, const char *ended_by,
                   struct error *error);
/* Removes a recording that came to nothing, with all that belongs to it. */
bool recording_discard(struct store *store, int64_t recording_id, struct error *error);

/* Replaces an earlier value. */
bool recording_set_metadata(struct store *store, int64_t recording_id, const char *key,
                            const char *value, struct error *error);
/* `*value` is NULL when the key is not there; the caller frees it. */
bool recording_get_metadata(struct store *store, int64_t recording_id, const char *key,
                            char **value, struct error *error);
bool recording_add_checkpoint(struct store *store, int64_t recording_id, const char *name,
                              int64_t time_ns, struct error *error);

#endif
