/* One round of the search for dominators, in passes whose reads do not wait for each other.
 *
 * A graph is a tree and some more edges, whose targets are junctions. Any other vertex is dominated
 * by its parent. For a junction, take the lowest vertex of the tree that has all of its referrers
 * below it. If no way leads in below that vertex from outside, it is the junction's dominator.
 * Otherwise the junction stays open: it moves under that vertex all the same, and keeps its edges.
 * This leaves a graph with the same dominators, and mostly with far fewer edges. */
#ifndef HEAPDB_ANALYSIS_JUNCTIONS_H
#define HEAPDB_ANALYSIS_JUNCTIONS_H

#include "analysis/memory.h"

struct edge {
    uint32_t from, to;
};

/* Vertices run from 1 to `count`, each after its parent. Vertex 0 is the top. */
struct tangle {
    uint32_t count;
    uint32_t *parents;
    struct edge *edges;
    size_t edge_count;
};

void tangle_free(struct tangle *tangle);

/* Numbers in preorder the vertices that have a bit in `is_wanted` (all for NULL) and those above
 * them. Gives the numbers by vertex, with 0 for the others, and in `*lasts` for each number the
 * last one below it. Both come from `memory_large`; NULL without memory. */
uint32_t *tangle_number(const struct tangle *tangle, const uint64_t *is_wanted, uint32_t **lasts);

/* The numbers of a junction's referrers. The lowest is kept inverted, so that zeroes are empty. */
struct referrer_span {
    uint32_t inverted_low, high;
};

/* In a round, vertices go by their numbers. Free it also after a failure. */
struct round {
    struct tangle left; /* what it leaves; until `round_propose`, `parents` holds the lasts */
    struct referrer_span *spans;
    uint64_t *is_source, *is_entered, *is_open;
    size_t noted_count;
    uint32_t open_count, greatest_depth;
};

/* Takes over `lasts`. */
bool round_begin(struct round *round, uint32_t *lasts);
/* Give it all edges, in any portions. */
void round_note(struct round *round, const struct edge *edges, size_t count);
bool round_propose(struct round *round);
/* If a junction is open: makes room for `noted_count + open_count` edges. Then give all again. */
bool round_reopen(struct round *round);
void round_keep(struct round *round, const struct edge *edges, size_t count);
/* Frees all but `left`. */
void round_end(struct round *round);

#endif
