/* The groups of roots in a .gcdump: nodes that are no objects. */
#ifndef HEAPDB_FORMATS_GCDUMP_ROOTS_H
#define HEAPDB_FORMATS_GCDUMP_ROOTS_H

#include "formats/gcdump.h"
#include "store/snapshot_writer.h"

/* Beside object ids, what a node can map to. */
enum { NODE_UNDEFINED = 0 };
#define NODE_GROUP UINT32_MAX

struct gcdump_group {
    uint32_t node;
    enum root_kind kind;
    bool is_garbage; /* PerfView hangs what nothing reaches under a group of its own */
};

struct gcdump_groups {
    struct gcdump_group *items; /* the caller frees them */
    size_t count, capacity;
};

/* Also sets their entries in `object_ids`, which has one for each node, to NODE_GROUP. */
bool gcdump_find_groups(const struct gcdump *dump, uint32_t *object_ids,
                        struct gcdump_groups *groups, struct error *error);

bool gcdump_write_roots(const struct gcdump *dump, const uint32_t *object_ids,
                        const struct gcdump_groups *groups, struct snapshot_writer *writer,
                        struct error *error);

/* For a dump in which every object has just survived a collection. What nothing refers to is then
 * no garbage: it is frozen, or held by a root that the dump does not list. */
bool gcdump_write_unlisted_roots(const struct gcdump *dump, const uint32_t *object_ids,
                                 struct snapshot_writer *writer, struct error *error);

#endif
