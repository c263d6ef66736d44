/* A snapshot's references in flat arrays. Objects are numbered from 1, as in the store. */
#ifndef HEAPDB_ANALYSIS_GRAPH_H
#define HEAPDB_ANALYSIS_GRAPH_H

#include "analysis/delta_list.h"
#include "store/objects.h"

struct graph {
    uint32_t object_count, ref_count;
    /* The references of object `id` are those from first_ref[id] up to first_ref[id + 1]. */
    uint32_t *first_ref;
    uint32_t *targets;
    int32_t *slots; /* see wire/heap.h; unknown beyond the first 16 GiB of an array */
};

/* Room for that many, all zero. Free the graph also after a failure. */
bool graph_create(uint32_t object_count, uint32_t ref_count, struct graph *graph,
                  struct error *error);
bool graph_create_without_slots(uint32_t object_count, uint32_t ref_count, struct graph *graph,
                                struct error *error);
/* Refuses a snapshot with more objects or references than 32 bits can number. */
bool graph_can_hold(const struct snapshot *snapshot, struct error *error);
bool graph_load(struct store *store, const struct snapshot *snapshot, struct graph *graph,
                struct error *error);
/* With the slots in a quarter of the room, in place of the graph's own. Free both also after a
 * failure. */
bool graph_load_lean(struct store *store, const struct snapshot *snapshot, struct graph *graph,
                     struct delta_list *slots, struct error *error);
/* With every reference turned round: an object's targets are its referrers, in order of id. */
bool graph_load_reversed(struct store *store, const struct snapshot *snapshot, struct graph *graph,
                         struct error *error);
/* Takes a graph that is zeroed or already freed. */
void graph_free(struct graph *graph);

static inline int32_t graph_narrow_slot(int64_t slot)
{
    return slot >= INT32_MIN && slot <= INT32_MAX ? (int32_t)slot : SLOT_UNKNOWN;
}

#endif
