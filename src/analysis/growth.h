/* What lies at each shape of path, in each of several snapshots. */
#ifndef HEAPDB_ANALYSIS_GROWTH_H
#define HEAPDB_ANALYSIS_GROWTH_H

#include "analysis/leaks.h"
#include "analysis/shapes.h"

struct shape_figure {
    int64_t bytes; /* of the objects themselves */
    uint32_t count;
    uint32_t example; /* the one that lies deepest */
};

struct growth {
    struct shapes shapes;
    size_t snapshot_count;
    struct shape_figure *figures[LEAKS_MAX_SNAPSHOTS]; /* by shape */
    size_t shape_counts[LEAKS_MAX_SNAPSHOTS];          /* how many were known by then */
    struct heap *last;                                 /* the only heap that stays open */
};

/* Takes up to LEAKS_MAX_SNAPSHOTS full snapshots. Call `growth_free` also after a failure. */
bool growth_measure(const struct leak_input *inputs, size_t input_count, struct growth *growth,
                    struct error *error);
struct shape_figure growth_at(const struct growth *growth, size_t snapshot, uint32_t shape);
/* Bytes in the last snapshot less bytes in the first. */
int64_t growth_of(const struct growth *growth, uint32_t shape);
void growth_free(struct growth *growth);

/* All that lies under one holder, in the first snapshot and in the last. */
struct holder_change {
    int64_t bytes[2], counts[2];
    uint32_t changed_most; /* a shape */
};

/* By shape; zero for all but holders, and for what is known to be garbage. The caller frees it. */
bool growth_by_holder(const struct growth *growth, struct holder_change **changes,
                      struct error *error);

/* With two values: did they grow by `min_growth`? With more: are they still growing at the end,
 * and is nothing of that given back? A cache that filled once, or a queue that ebbs, is not. */
bool keeps_growing(const int64_t *values, size_t count, int64_t min_growth);

#endif
