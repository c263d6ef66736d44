/* Names as SOS and ClrMD spell them. */
#ifndef HEAPDB_CORECLR_TYPE_NAMES_H
#define HEAPDB_CORECLR_TYPE_NAMES_H

#include "agent/coreclr/types/type_source.h"
#include "agent/naming.h"

/* Tells "T[*]" from "T[]". */
bool array_has_bounds(struct type_source *source, uintptr_t class);

void type_describe(struct type_source *source, uintptr_t class,
                   struct class_description *description);

/* These add to the text. */
void type_add_name(struct type_source *source, uintptr_t class, struct text *name);
/* By metadata alone, so a generic type keeps its "`1". The token may be that of a reference to a
 * type in another module. */
void type_add_definition_name(struct type_source *source, uintptr_t module, uint32_t token,
                              struct text *name);
/* "Namespace.Class.Method"; by metadata alone if `class` is 0. False, adding nothing, for a method
 * without metadata. */
bool type_add_method_name(struct type_source *source, uintptr_t class, uintptr_t module,
                          uint32_t token, struct text *name);

#endif
