/* Where a class keeps its primitives, and what they are called. Not while the world is stopped. */
#ifndef HEAPDB_CORECLR_VALUE_FIELDS_H
#define HEAPDB_CORECLR_VALUE_FIELDS_H

#include "agent/coreclr/types/struct_index.h"

struct profiler;

/* Adds all of WIRE_VALUE_LAYOUT after the class number. False if the class has no primitives. */
bool value_fields_describe(struct profiler *profiler, const struct struct_index *structs,
                           uintptr_t class, struct message *layout);

#endif
