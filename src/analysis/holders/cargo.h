/* What piles up under a holder. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_CARGO_H
#define HEAPDB_ANALYSIS_HOLDERS_CARGO_H

#include "analysis/holders/growth.h"

struct cargo {
    uint32_t class; /* the most telling that multiplies; else the one whose bytes change most */
    uint32_t item_class; /* the nearest that multiplies and is no container, or the same */
    int64_t more_items;  /* of that one; 0 when nothing multiplies, as when an array gets longer */
    uint32_t vessel_class; /* whose instances each get ever larger, with the cargo in them; or 0 */
};

struct cargo cargo_of(const struct growth *growth, uint32_t holder);

/* Whether the class gets ever more under the holder. */
bool cargo_multiplies(const struct growth *growth, uint32_t holder, uint32_t class);
/* The class whose bytes rose or fell most there. */
uint32_t cargo_changed_most(const struct growth *growth, uint32_t holder);

/* By how many the collectible load contexts that it keeps have risen. */
int64_t cargo_more_contexts(const struct growth *growth, uint32_t holder);

/* Whether what multiplies is of code outside the framework. */
static inline bool cargo_is_users(const struct growth *growth, struct cargo cargo)
{
    return cargo.more_items && class_kind_is_user(growth->classes[cargo.class].kind);
}

#endif
