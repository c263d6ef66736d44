/* The profiling API as a source of types. */
#ifndef HEAPDB_CORECLR_API_TYPES_H
#define HEAPDB_CORECLR_API_TYPES_H

#include "agent/coreclr/types/type_source.h"

struct profiler;

/* Only for the source that is a profiler's `types`. */
extern const struct type_queries api_type_queries;

/* Adds "Namespace.Class.Method". False, adding nothing, for a method without metadata. */
bool method_add_name(struct profiler *profiler, uintptr_t function, struct text *name);
/* The same, given the class of code that instances of a generic class share: the API withholds it.
 */
bool method_add_name_in(struct profiler *profiler, uintptr_t function, uintptr_t shared_class,
                        struct text *name);

#endif
