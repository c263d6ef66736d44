/* What roots say of each object of a snapshot. The first pass over a series works it out, and keeps
 * it for the second. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_STANDING_H
#define HEAPDB_ANALYSIS_HOLDERS_STANDING_H

#include "analysis/holders/columns.h"

enum { STANDING_SET_COUNT = 5 };

/* A bit for each object. */
struct standing {
    union {
        struct {
            uint64_t *alive;        /* it is known to be no garbage, in a way that compares */
            uint64_t *conservative; /* only conservative roots reach it */
            uint64_t *finalizing;   /* its path starts in the finalizer queue */
            uint64_t *immortal;     /* no root reaches it, but it is frozen */
            uint64_t *unrooted;     /* it is alive, and the topmost of some that no root reaches */
        };
        uint64_t *sets[STANDING_SET_COUNT];
    };
};

/* Most words of a set equal the one before, so only the others are kept. */
struct packed_standing {
    struct packed_set {
        uint64_t *differs; /* a bit for each word */
        uint64_t *words;
    } sets[STANDING_SET_COUNT];
};

/* With empty sets. Free it also after a failure. */
bool standing_create(uint32_t object_count, struct standing *standing, struct error *error);
void standing_free(struct standing *standing);

/* Marks what roots reach. Those of a later kind than `last_judged_kind` make nothing alive. */
bool standing_add_reached(const struct heap *heap, const struct columns *columns,
                          enum root_kind last_judged_kind, struct standing *standing,
                          struct error *error);
/* Marks the rest as alive, for a snapshot that lacks roots but has no garbage. */
bool standing_add_spared(struct store *store, const struct snapshot *snapshot,
                         struct standing *standing, struct error *error);

/* Free `packed` also after a failure. */
bool standing_pack(const struct standing *standing, uint32_t object_count,
                   struct packed_standing *packed, struct error *error);
/* Into empty sets. */
void standing_unpack(const struct packed_standing *packed, uint32_t object_count,
                     struct standing *standing);
void packed_standing_free(struct packed_standing *packed);

#endif
