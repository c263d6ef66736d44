/* The references that some objects lead on to, read without the whole graph. That is worth it only
 * while they are a small part of the heap's. */
#ifndef HEAPDB_ANALYSIS_DOWNSTREAM_H
#define HEAPDB_ANALYSIS_DOWNSTREAM_H

#include "analysis/heap.h"
#include "base/array.h"

struct downstream_ref {
    uint32_t to_id, from_id;
    int32_t slot;
    uint32_t turn; /* keeps the references of one object in their order */
};

struct downstream {
    bool is_whole;               /* false if there was too much to read; then use none of it */
    bool has_met_an_end;         /* without that, `refs` are in no order */
    uint64_t *is_met;            /* a bit for each object */
    struct downstream_ref *refs; /* by `to_id`, and then in the order of analysis/backlinks.h */
    size_t count, capacity;
};

/* Goes no further at an object that has a bit in `ends`. Free it also after a failure. */
bool downstream_read(const struct heap *heap, const struct id_list *starts, const uint64_t *ends,
                     struct downstream *downstream, struct error *error);
void downstream_free(struct downstream *downstream);

#endif
