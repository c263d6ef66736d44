/* What a budget's classes come to in one snapshot, split by how surely they are alive. */
#ifndef HEAPDB_ANALYSIS_BUDGET_AMOUNT_H
#define HEAPDB_ANALYSIS_BUDGET_AMOUNT_H

#include "analysis/budget.h"

/* In objects for BUDGET_COUNT, and otherwise in bytes. */
struct amount {
    int64_t live;
    int64_t finalizable; /* dead but for the finalizer queue, which may yet let go of it */
    int64_t on_stacks;   /* held by nothing but stacks, where those are set apart */
    bool has_garbage;    /* `live` counts all that is on the heap, dead or not */
    bool has_stacks_apart;
};

/* Stacks are set apart if the snapshot's are conservative. `sets_stacks_apart` does so for precise
 * ones too, to compare them with those. */
bool amount_measure(const struct budget *budget, const struct leak_input *input,
                    bool sets_stacks_apart, struct amount *amount, struct error *error);
/* All that is on the heap, whatever the snapshot could tell of garbage. */
bool amount_on_heap(const struct budget *budget, const struct leak_input *input, int64_t *total,
                    struct error *error);
/* The budget's objects that count as alive, a bit each. The caller frees them, also on failure. */
bool amount_select_live(const struct budget *budget, const struct heap *heap, uint64_t **targets,
                        struct error *error);

#endif
