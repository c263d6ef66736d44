/* One real chain of references, from a root or a topmost holder, with its repeats folded. */
#ifndef HEAPDB_ANALYSIS_PATH_H
#define HEAPDB_ANALYSIS_PATH_H

#include "analysis/class_traits.h"

enum { PATH_MAX_STEPS = 2048 };

struct path_step {
    char *field;        /* what leads here from the step before; NULL at first, or when unknown */
    char *class;        /* NULL for a stretch of `repeats` hops that is left out */
    char *method;       /* what a delegate calls, or NULL */
    uint32_t object_id; /* the last one, where the step repeats */
    uint32_t repeats;   /* how often the `cycle` steps that end here are taken; usually 1 */
    uint32_t cycle;
    struct class_traits traits;
    uint64_t item_count; /* of a collection; 0 when it is not known */
    bool is_one_of_many; /* the path stands for others too, which may have another object here */
    bool is_fork;        /* most of the paths that it stands for go separate ways from here */
    bool is_singleton;   /* of the container in Microsoft.Extensions.DependencyInjection */
};

/* Owns its text, so it outlives the heap. */
struct path {
    char *holder;          /* as `heap_holder_label` gives it */
    const char *root_kind; /* as SQL spells it; NULL when no root reaches it */
    char *root_name;       /* or NULL */
    bool is_conservative;  /* its root is */
    struct path_step *steps;
    size_t step_count, step_capacity;
    uint32_t hop_count; /* objects on it, before folding */
    uint32_t owner_id;  /* the object at which a short form should start; 0 leaves that open */
    struct path *whole; /* with far more steps, where `steps` leaves some out; otherwise NULL */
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

/* `path_to` and `path_from_hops` without the item counts, for paths that may never be printed.
 * Counting reads each collection; `path_count_items` does it later, and frees the path on failure.
 */
bool path_trace(const struct heap *heap, uint32_t id, enum field_style style, struct path *path,
                struct error *error);
bool path_trace_hops(const struct heap *heap, const struct root *root, const struct hop *hops,
                     uint32_t hop_count, enum field_style style, struct path *path,
                     struct error *error);
bool path_count_items(const struct heap *heap, struct path *path, struct error *error);

/* Makes `path` stand for the other one too; see `is_one_of_many`. */
void path_stand_for(struct path *path, const struct path *other);

static inline uint32_t path_end(const struct path *path)
{
    return path->steps[path->step_count - 1].object_id;
}

/* Takes a zeroed path. */
void path_free(struct path *path);

/* "_items: Shop.Order[]", "next: Shop.Node (x 4,999)" */
struct label path_step_label(const struct path_step *step);
/* "static Shop.Orders.All -> List<Shop.Order> -> _items: Shop.Order[] -> []: Shop.Order".
 * The caller frees it. NULL without memory. */
char *path_text(const struct path *path);

#endif
