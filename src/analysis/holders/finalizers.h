/* Whether the finalizer thread gets on, from the last two snapshots of a series. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_FINALIZERS_H
#define HEAPDB_ANALYSIS_HOLDERS_FINALIZERS_H

#include "analysis/heap.h"

enum { FINALIZERS_SAMPLE_SIZE = 256 };

struct finalizers {
    struct label running; /* the finalizer that a stack is in, in both; or empty */
    bool stand_still; /* nearly all that waited in the one waits at the same address in the other */
    uint64_t addresses[FINALIZERS_SAMPLE_SIZE];
    size_t address_count;
};

bool finalizers_note_earlier(struct finalizers *finalizers, const struct heap *heap,
                             struct error *error);
/* `finalizing` has a bit for each object whose path starts in the queue. */
bool finalizers_note_last(struct finalizers *finalizers, const struct heap *heap,
                          const uint64_t *finalizing, struct error *error);

#endif
