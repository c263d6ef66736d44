/* The dominator tree a level at a time, with siblings of one class in one field as one group. All
 * need HEAP_ALL. */
#ifndef HEAPDB_ANALYSIS_OBJECT_GROUPS_H
#define HEAPDB_ANALYSIS_OBJECT_GROUPS_H

#include "analysis/heap.h"
#include "base/array.h"

/* None of the members dominates another, so what they retain adds up. */
struct object_group {
    struct id_list parents; /* the members that may dominate something */
    uint32_t count, largest_id;
    uint64_t retained_bytes;
    bool is_direct; /* its dominator, or at the top a root, refers to each member itself */
    bool is_item;   /* it hangs from the insides of a collection, which have no group */
};

/* The largest first. */
struct object_groups {
    struct object_group *items;
    size_t count, capacity;
};

/* An object's owner is the last singleton on its path, or failing that its holder. Owners are
 * numbered as they are asked for. */
struct object_owners {
    const struct heap *heap;
    struct map labels;     /* by number, as in `heap_number_holders`, or "singleton CLASS" */
    uint32_t *known;       /* by object id: 1 + the number, or 0 */
    uint32_t unreached[2]; /* likewise for all that no root reaches, by whether it is frozen */
    uint64_t *keepers;     /* by class id: a bit for `class_keeps_singletons` */
};

/* Free them also after a failure. */
bool object_owners_begin(const struct heap *heap, struct object_owners *owners,
                         struct error *error);
bool object_owners_find(struct object_owners *owners, uint32_t id, struct error *error);
/* The number of an owner that has been found. */
static inline uint32_t object_owner(const struct object_owners *owners, uint32_t id)
{
    return owners->known[id] - 1;
}
void object_owners_free(struct object_owners *owners);

/* The objects at the top, by owner and class; without those that are known to be garbage. */
bool object_groups_at_top(const struct heap *heap, struct object_owners *owners,
                          struct object_groups *groups, struct error *error);

/* What the group's members dominate. Objects of the group's own class join it instead, so that a
 * linked list is one group; `*count` is the number of members with those. */
bool object_groups_under(const struct heap *heap, const struct object_group *group,
                         bool folds_collections, struct object_groups *groups, uint64_t *count,
                         struct error *error);

/* Takes zeroed ones. */
void object_groups_free(struct object_groups *groups);

#endif
