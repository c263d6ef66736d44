/* The names of a class's reference fields. */
#ifndef HEAPDB_CORECLR_FIELD_NAMES_H
#define HEAPDB_CORECLR_FIELD_NAMES_H

#include "agent/coreclr/types/struct_index.h"

bool class_is_inline_array(struct type_source *source, const struct struct_index *structs,
                           const struct class_info *class);

/* Adds all of WIRE_LAYOUT after the class number. False for a class without references, and on a
 * version whose layout is not known. */
bool field_names_describe(struct type_source *source, const struct struct_index *structs,
                          uintptr_t class, struct message *layout);

#endif
