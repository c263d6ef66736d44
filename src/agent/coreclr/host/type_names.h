/* Names as SOS and ClrMD spell them. Not while the world is stopped; see modules.h. */
#ifndef HEAPDB_CORECLR_TYPE_NAMES_H
#define HEAPDB_CORECLR_TYPE_NAMES_H

#include "agent/naming.h"

struct profiler;

enum { MAX_TYPE_ARGUMENTS = 64, MAX_NAME_UNITS = 1024 };

/* What the runtime tells of a class that is no array. */
struct class_info {
    uintptr_t module, parent;
    uint32_t token, argument_count;
    uintptr_t arguments[MAX_TYPE_ARGUMENTS];
};

bool class_info_read(struct profiler *profiler, uintptr_t class, struct class_info *info);

/* For a type that is no class. Returns its `enum element_type`, or 0 where that cannot be read. A
 * pointer's target goes to `target`. */
uint8_t type_read_composite(struct profiler *profiler, uintptr_t type, uintptr_t *target);

/* Tells "T[*]" from "T[]". */
bool array_has_bounds(const struct profiler *profiler, uintptr_t class);

void type_describe(struct profiler *profiler, uintptr_t class,
                   struct class_description *description);

/* These add to the text. */
void type_add_name(struct profiler *profiler, uintptr_t class, struct text *name);
/* By metadata alone, so a generic type keeps its "`1". The token may be that of a reference to a
 * type in another module. */
void type_add_definition_name(struct profiler *profiler, uintptr_t module, uint32_t token,
                              struct text *name);
/* "Namespace.Class.Method". False, adding nothing, for a method without metadata. */
bool method_add_name(struct profiler *profiler, uintptr_t function, struct text *name);
/* The same, given the class of code that instances of a generic class share: the API withholds it.
 */
bool method_add_name_in(struct profiler *profiler, uintptr_t function, uintptr_t shared_class,
                        struct text *name);

#endif
