/* Writing allocation samples with their stacks, and what is missing from them. */
#ifndef HEAPDB_STORE_PROFILE_SAMPLES_H
#define HEAPDB_STORE_PROFILE_SAMPLES_H

#include "store/profile_query.h"

/* A method, or an address that a later rundown may explain; QUERY_NULL for what is not there. */
struct sample_frame {
    int64_t method_id, address;
    const char *file; /* or NULL, and then `line` is 0 */
    int64_t line;
    uint64_t awaited; /* the frame as the agent gave it, while its line may yet be told; else 0 */
};

struct allocation_sample {
    int64_t time_ns;
    int64_t class_id; /* or QUERY_NULL */
    int64_t count, bytes;
    bool is_estimate;
    const struct sample_frame *frames; /* innermost first */
    size_t frame_count;
};

bool samples_add(struct store *store, int64_t recording_id, const struct allocation_sample *sample,
                 struct error *error);
/* Finds or adds its stack alone. */
bool samples_intern_stack(struct store *store, int64_t recording_id,
                          const struct allocation_sample *sample, int64_t *stack_id,
                          struct error *error);

struct profile_loss {
    const char *cause; /* see schema/1/profile.sql */
    int64_t time_ns;
    int64_t count, bytes, code_events; /* or QUERY_NULL */
};

bool samples_add_loss(struct store *store, int64_t recording_id, const struct profile_loss *loss,
                      struct error *error);

#endif
