/* The names of a class's reference fields. Not while the world is stopped. */
#ifndef HEAPDB_CORECLR_FIELD_NAMES_H
#define HEAPDB_CORECLR_FIELD_NAMES_H

#include "agent/coreclr/snapshot/struct_index.h"

/* As the API's GetClassLayout gives it. */
struct field_place {
    uint32_t token, offset;
};

bool class_is_inline_array(struct profiler *profiler, const struct struct_index *structs,
                           const struct class_info *class);

/* Adds all of WIRE_LAYOUT after the class number. False for a class without references, and on a
 * version whose layout is not known. */
bool field_names_describe(struct profiler *profiler, const struct struct_index *structs,
                          uintptr_t class, struct message *layout);

#endif
