/* What keeps a collectible assembly loaded without a reference: its instances, and its methods
 * while they run. */
#ifndef HEAPDB_DUMP_LOADER_ROOTS_H
#define HEAPDB_DUMP_LOADER_ROOTS_H

#include "agent/walk.h"
#include "clr/loaders.h"
#include "clr/thread_roots.h"
#include "dump/code_ranges.h"
#include "dump/types.h"

/* Set `types`, `walk`, `finder.clr` and `code.runtime`, and zero the rest. */
struct loader_roots {
    struct dump_types *types;
    struct walk *walk;
    struct loader_finder finder;
    struct code_ranges code;
    bool has_collectible_module;
};

/* For each class of the walk. It comes first. */
void loader_roots_link_classes(struct loader_roots *roots);
/* For any word of the stack that looks like a return address. */
void loader_roots_add_stack(struct loader_roots *roots, const struct thread_stack *stack);

#endif
