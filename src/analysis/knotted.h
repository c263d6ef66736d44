/* Dominators of a heap that is one knot, as a compiler's is: its trees have links both up and down,
 * and their nodes are also held from outside. The rounds of analysis/dominators.h settle little of
 * that, and a depth-first search seldom waits for memory in it. So it goes straight to Semi-NCA. */
#ifndef HEAPDB_ANALYSIS_KNOTTED_H
#define HEAPDB_ANALYSIS_KNOTTED_H

#include "analysis/path_tree.h"

/* A guess from samples. Only the time and the memory depend on it. */
bool knotted_is_likely(const struct graph *graph, const struct path_choices *choices);
/* Gives what `dominators_find` gives. It uses up the graph; free that all the same. */
bool knotted_find_dominators(struct graph *graph, const struct root *roots, size_t root_count,
                             const struct path_choices *choices, uint32_t **dominators,
                             struct error *error);

#endif
