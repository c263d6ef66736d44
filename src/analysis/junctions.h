/* The quick part of the search for dominators, in passes whose reads do not wait for each other.
 *
 * A junction is an object that more than one root or reference leads to. Any other object is
 * dominated by its parent in the path tree. For a junction, take the lowest object of that tree
 * that has all of its referrers below it. If no way leads in below that object from outside, it is
 * the junction's dominator. Only the other junctions are left open. */
#ifndef HEAPDB_ANALYSIS_JUNCTIONS_H
#define HEAPDB_ANALYSIS_JUNCTIONS_H

#include "analysis/memory.h"
#include "analysis/path_tree.h"

/* All are indexed by object id. */
struct junctions {
    uint64_t *is_junction; /* a bit each */
    /* A bit for the junctions, their referrers, and all on the paths of those. No other object has
     * a say in another's dominator. */
    uint64_t *is_involved;
    /* Of those alone: its number in a preorder of the path tree, in which the top has 0, and how
     * many numbers it takes up with all below it. */
    uint32_t *numbers, *extents;
};

/* Free them also after a failure. */
bool junctions_find(const struct graph *graph, const struct root *roots, size_t root_count,
                    const struct path_tree *paths, struct junctions *junctions,
                    struct error *error);
/* Gives each object's dominator, in an array from `memory_large`; NULL without memory. Only open
 * junctions keep their bit in `is_junction`, and their entries are yet to be put right. */
uint32_t *junctions_settle(const struct graph *graph, const struct root *roots, size_t root_count,
                           const struct path_tree *paths, struct junctions *junctions);
void junctions_free(struct junctions *junctions);

#endif
