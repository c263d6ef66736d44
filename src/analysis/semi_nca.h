/* Dominators of any graph, by Semi-NCA. Its depth-first search waits for memory at each step, so
 * it gets only what analysis/junctions.h leaves open, or would. */
#ifndef HEAPDB_ANALYSIS_SEMI_NCA_H
#define HEAPDB_ANALYSIS_SEMI_NCA_H

#include "analysis/graph.h"

/* At most, besides the graph. */
enum { SEMI_NCA_BYTES_PER_OBJECT = 24, SEMI_NCA_BYTES_PER_REF = 4 };

/* Each list of `starts` hangs from the top, and gets what no earlier list reaches; together they
 * must reach all objects. A start or a reference that leads into an earlier list's part counts for
 * nothing. Gives each object's dominator, by id, in an array from `memory_large`; NULL without
 * memory. It frees the graph. */
uint32_t *semi_nca_solve(struct graph *graph, const struct id_list *starts, size_t list_count);

#endif
