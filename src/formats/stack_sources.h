/* The two trees that a recording gives. The caller frees the tree, also after a failure. */
#ifndef HEAPDB_FORMATS_STACK_SOURCES_H
#define HEAPDB_FORMATS_STACK_SOURCES_H

#include "formats/stack_tree.h"
#include "store/snapshot.h"

/* The latest recording up to `last_id` that has allocations, or 0. */
bool allocation_recording(struct store *store, int64_t last_id, int64_t *recording_id,
                          struct error *error);

/* A short `record --alloc` can end before its first snapshot. If the store is such a file, gives a
 * blank snapshot that names only the recording. Otherwise false. */
bool allocations_are_alone(struct store *store, struct snapshot *blank);

struct stack_detail {
    bool keeps_wrappers, keeps_lines;
};

/* Methods from the outermost caller down, then the class that was allocated. */
bool allocation_stacks(struct store *store, int64_t recording_id, struct stack_detail detail,
                       struct stack_tree *tree, struct error *error);
/* Adds to that tree what a snapshot with live samples still holds. */
bool survivor_stacks(struct store *store, const struct snapshot *snapshot,
                     struct stack_detail detail, struct stack_tree *tree, struct error *error);

/* A root, then the classes along the dominator tree. Each object is counted once, at its own frame,
 * so a frame with all below it weighs what those objects retain. What is smaller than
 * `min_bytes`, or lies very deep, is summed up in a frame "(more)". */
bool retained_stacks(struct store *store, const struct snapshot *snapshot, uint64_t min_bytes,
                     struct stack_tree *tree, struct error *error);

#endif
