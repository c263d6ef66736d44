/* Dominators of any graph, by Semi-NCA. Its depth-first search waits for memory at each step, so
 * it gets only what analysis/junctions.h leaves open. */
#ifndef HEAPDB_ANALYSIS_SEMI_NCA_H
#define HEAPDB_ANALYSIS_SEMI_NCA_H

#include "analysis/graph.h"

enum { SEMI_NCA_BYTES_PER_OBJECT = 24 }; /* at the peak, besides the graph */

/* Object 1 must reach all others. Gives each one's dominator, by id, in an array from
 * `memory_large`; NULL without memory. It works in the graph's own memory, and frees the graph. */
uint32_t *semi_nca_solve(struct graph *graph);

#endif
