/* An instance of a collectible class keeps its loader alive: a managed LoaderAllocator, which holds
 * the statics and RuntimeTypes of its classes. No field of the instance shows that. */
#ifndef HEAPDB_CLR_LOADERS_H
#define HEAPDB_CLR_LOADERS_H

#include "clr/layout.h"
#include "clr/object.h"

/* Zero-initialise all but `clr`. */
struct loader_finder {
    const struct clr *clr;
    size_t loader_offset, handle_offset; /* 0 until one class has shown them */
    uintptr_t searched_module;           /* the last one that did not */
};

static inline bool clr_class_is_collectible(const struct clr *clr, const struct method_table *class)
{
    return clr_knows(clr->layout, PART_LOADERS) &&
           class->flags & clr_value(clr, CLR_CLASS_COLLECTIBLE_FLAG);
}

/* For a collectible class. 0 if it is not found, as when a collection has found the loader dead. */
uintptr_t clr_loader_object(struct loader_finder *finder, uintptr_t class);

#endif
