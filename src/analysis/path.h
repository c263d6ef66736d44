/* One real chain of references, from a root or a topmost holder, with its repeats folded. */
#ifndef HEAPDB_ANALYSIS_PATH_H
#define HEAPDB_ANALYSIS_PATH_H

#include "analysis/heap.h"

struct path_step {
    char *field;        /* what leads here from the step before; NULL at first, or when unknown */
    char *class;        /* NULL for a stretch of `repeats` hops that is left out */
    uint32_t object_id; /* the last one, where the step repeats */
    uint32_t repeats;   /* how often the `cycle` steps that end here are taken; usually 1 */
    uint32_t cycle;
};

/* Owns its text, so it outlives the heap. */
struct path {
    char *holder;          /* as `heap_holder_label` gives it */
    const char *root_kind; /* as SQL spells it; NULL when no root reaches it */
    char *root_name;       /* or NULL */
    struct path_step *steps;
    size_t step_count, step_capacity;
    uint32_t hop_count; /* objects on it, before folding */
    uint32_t owner_id;  /* the object at which a short form should start; 0 leaves that open */
};

/* The path that the heap's path tree has for the object. Needs HEAP_OBJECTS. */
bool path_to(const struct heap *heap, uint32_t id, enum field_style style, struct path *path,
             struct error *error);

struct hop {
    uint32_t object_id;
    int32_t slot; /* in the object before */
};

/* Any other chain. `root` is NULL when it starts at a topmost holder. */
bool path_from_hops(const struct heap *heap, const struct root *root, const struct hop *hops,
                    uint32_t hop_count, enum field_style style, struct path *path,
                    struct error *error);
/* Takes a zeroed path. */
void path_free(struct path *path);

/* "_items: Shop.Order[]", "next: Shop.Node (x 4,999)" */
struct label path_step_label(const struct path_step *step);
/* "static Shop.Orders.All -> List<Shop.Order> -> _items: Shop.Order[] -> []: Shop.Order".
 * The caller frees it. NULL without memory. */
char *path_text(const struct path *path);

#endif
