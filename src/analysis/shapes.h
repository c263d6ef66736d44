/* Paths merged by shape: a tree whose steps are a field and a class, with array indexes left out.
 * Shapes go by names, so one table serves several snapshots, also from different files.
 *
 * Hops within one class make no step, and steps that repeat lead back to their first round. So a
 * list or a tree of any size has only a few shapes. */
#ifndef HEAPDB_ANALYSIS_SHAPES_H
#define HEAPDB_ANALYSIS_SHAPES_H

#include "analysis/heap.h"
#include "base/map.h"

enum { LONGEST_CYCLE = 8 }; /* in steps; longer ones are not seen to repeat */

/* A parent has a lower id than its children. Shape 0 is the top, and its children are holders. */
struct shape {
    uint32_t parent;
    uint32_t field, name; /* for `shapes_text`; the name is a class, or a holder's label */
    uint16_t depth;       /* 1 for a holder */
    uint8_t root_kind;    /* of the holder; ROOT_KIND_COUNT when it is no root */
    bool is_remainder;    /* stands for all that lies beyond the limits on depth and number */
};

/* Zero-initialise. */
struct shapes {
    bool names_only_statics; /* other roots' names change from one snapshot to the next */
    struct shape *items;
    size_t count, capacity;
    struct map texts, steps;
};

/* Gives each object's shape, by object id; the caller frees that. With `needed`, from
 * `heap_with_their_paths`, only those objects get one. Needs HEAP_OBJECTS. */
bool shapes_assign(struct shapes *shapes, const struct heap *heap, const uint64_t *needed,
                   uint32_t **shape_ids, struct error *error);
const char *shapes_text(const struct shapes *shapes, uint32_t text);
void shapes_free(struct shapes *shapes);

#endif
