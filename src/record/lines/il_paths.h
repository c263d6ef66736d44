/* The IL that can run between some statements and others. */
#ifndef HEAPDB_RECORD_LINES_IL_PATHS_H
#define HEAPDB_RECORD_LINES_IL_PATHS_H

#include "clr/il.h"

enum { MAX_OFFSETS = 32 };

struct il_offsets {
    uint32_t items[MAX_OFFSETS];
    size_t count;
};

bool il_offsets_have(const struct il_offsets *set, uint32_t offset);
/* False if the set is full. */
bool il_offsets_add(struct il_offsets *set, uint32_t offset);

/* A frame's code runs after the start of a statement `before`, and before that of one `after`. */
struct neighbours {
    struct il_offsets before, after;
    bool may_return; /* without coming to another statement */
    bool may_have_jump_table;
};

/* Gives a flag for each byte of the code, for `free`: whether it is part of an instruction on a
 * path between the neighbours, or from one of `other_starts` to those after. NULL if the IL has no
 * such paths, if it is too large, or for lack of memory. Safe on any input. */
bool *il_paths_between(struct il_code code, const struct neighbours *neighbours,
                       const struct il_offsets *other_starts);

#endif
