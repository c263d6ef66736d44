/* The dominator tree a level at a time, with siblings of one class in one field as one group. All
 * need HEAP_ALL. */
#ifndef HEAPDB_ANALYSIS_OBJECT_GROUPS_H
#define HEAPDB_ANALYSIS_OBJECT_GROUPS_H

#include "analysis/heap.h"
#include "base/array.h"

/* None of the members dominates another, so what they retain adds up. */
struct object_group {
    struct id_list members;
    uint32_t largest_id;
    uint64_t retained_bytes;
    bool is_direct; /* its dominator, or at the top a root, refers to each member itself */
    bool is_item;   /* it hangs from the insides of a collection, which have no group */
};

/* The largest first. */
struct object_groups {
    struct object_group *items;
    size_t count, capacity;
};

/* Gives each object's owner, by object id: the last singleton on its path, or failing that its
 * holder. The numbers count the keys of `labels`, as in `heap_number_holders`; a singleton's reads
 * "singleton CLASS". The caller frees the array. */
bool object_groups_number_owners(const struct heap *heap, struct map *labels, uint32_t **owner_ids,
                                 struct error *error);

/* The objects at the top, by owner and class; without those that are known to be garbage. */
bool object_groups_at_top(const struct heap *heap, const uint32_t *owner_ids,
                          struct object_groups *groups, struct error *error);

/* What the group's members dominate. Objects of the group's own class join it instead, so that a
 * linked list is one group; `*count` is the number of members with those. */
bool object_groups_under(const struct heap *heap, const struct object_group *group,
                         bool folds_collections, struct object_groups *groups, uint64_t *count,
                         struct error *error);

/* Takes zeroed ones. */
void object_groups_free(struct object_groups *groups);

#endif
