/* Stacks of names with weights, merged into a tree: what flame graphs and pprof files show. */
#ifndef HEAPDB_FORMATS_STACK_TREE_H
#define HEAPDB_FORMATS_STACK_TREE_H

#include "base/map.h"

/* The top, which has no name. Every other frame comes after its parent. */
enum { STACK_TOP = 0 };

struct stack_frame {
    uint32_t parent, name;
    int64_t count, bytes;           /* its own, without those of its children */
    int64_t live_count, live_bytes; /* the same for what is still reachable, if `has_live` */
};

/* Zero-initialise. */
struct stack_tree {
    struct stack_frame *frames;
    size_t frame_count, frame_capacity;
    struct map names;    /* a name's number is its position */
    struct map children; /* (parent, name) to frame */
    int64_t lost_bytes;  /* allocations that the recording dropped, and so are in no frame */
    bool is_estimate, has_live;
    bool lacks_counts; /* some frames have bytes of objects that were not counted */
};

/* Equal texts at different places in the source are different names. */
struct stack_name {
    const char *text;
    const char *file; /* empty when unknown */
    int64_t line;     /* or 0 */
};

struct stack_name stack_tree_name_at(const struct stack_tree *tree, uint32_t name);
const char *stack_tree_text(const struct stack_tree *tree, uint32_t name);
/* Both move `*frame` down to its child of that name, which they add if need be. */
bool stack_tree_descend(struct stack_tree *tree, uint32_t *frame, struct stack_name name,
                        struct error *error);
bool stack_tree_descend_to(struct stack_tree *tree, uint32_t *frame, const char *text,
                           struct error *error);
void stack_tree_free(struct stack_tree *tree);

#endif
