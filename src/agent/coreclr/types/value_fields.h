/* Where a class keeps its primitives, and what they are called. Not while the world is stopped. */
#ifndef HEAPDB_CORECLR_VALUE_FIELDS_H
#define HEAPDB_CORECLR_VALUE_FIELDS_H

#include "agent/coreclr/types/struct_index.h"

/* Adds all of WIRE_VALUE_LAYOUT after the class number. False if the class has no primitives. */
bool value_fields_describe(struct type_source *source, const struct struct_index *structs,
                           uintptr_t class, struct message *layout);

enum element_values { ELEMENTS_HAVE_NONE, ELEMENTS_ARE_PRIMITIVES, ELEMENTS_ARE_STRUCTS };

/* Enums and pointers count as primitives. It reads names, so the agent's pause asks the API. */
enum element_values value_fields_of_elements(struct type_source *source,
                                             const struct loaded_types *types, uintptr_t array);

#endif
