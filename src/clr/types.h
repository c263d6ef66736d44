/* The runtime's records of types. A type's id is the address of its MethodTable, or of a TypeDesc
 * with a tag. Each of these gives 0 unless the layout's PART_TYPES is known. */
#ifndef HEAPDB_CLR_TYPES_H
#define HEAPDB_CLR_TYPES_H

#include "clr/layout.h"

/* Set in a type's id when it is a pointer or the like, which has no MethodTable. */
enum { TYPE_DESC_TAG = 2 };

/* The EEClass, which holds what the instances of one generic class share. Returns 0 unless it
 * points back, which is the proof that a word is a class. */
uintptr_t clr_class_shared_part(const struct clr *clr, uintptr_t class);

/* For a type that is no class, of which the API tells nothing. Returns its `enum element_type`, or
 * 0. A pointer's target goes to `target`. */
uint8_t clr_type_read_composite(const struct clr *clr, uintptr_t type, uintptr_t *target);

/* The class of a MethodDesc, or 0. The API withholds it for code that generic instances share. */
uintptr_t clr_method_class(const struct clr *clr, uintptr_t method);
/* For a method that has a class. 0 for one without metadata, and unless PART_CODE is known too. */
uint32_t clr_method_token(const struct clr *clr, uintptr_t method);

#endif
