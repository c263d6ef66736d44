/* The classes in which .NET 11 keeps suspended calls of runtime-async methods. They have no
 * metadata: the runtime makes one for each layout of saved values, and methods share them. */
#ifndef HEAPDB_CORECLR_CONTINUATIONS_H
#define HEAPDB_CORECLR_CONTINUATIONS_H

#include "agent/coreclr/types/type_source.h"

/* For a class that `class_info_read` refuses. Returns its parent, which has metadata and the
 * first fields, or 0 if it is no continuation. */
uintptr_t continuation_parent(struct type_source *source, uintptr_t class);

/* Adds what the runtime's own name has after the parent's: the size of the saved values, and the
 * offset and length of each run of references in them, as in "_24_0_2". */
void continuation_add_suffix(struct type_source *source, uintptr_t class, struct text *name);

/* For a reference among the saved values, adds "<saved 0>" for the first word and so on. False,
 * adding nothing, for an offset in the parent's fields. */
bool continuation_add_field_name(struct type_source *source, uintptr_t class, uint64_t offset,
                                 struct text *name);

bool continuation_is_collectible(struct type_source *source, uintptr_t class);

#endif
