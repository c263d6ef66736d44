/* Listing the classes that the runtime has loaded. Its API cannot: asking for a class by token
 * loads it, which would change the target. So we read each module's own two tables, after finding
 * where they lie by looking for classes that every process has. */
#ifndef HEAPDB_CORECLR_LOADED_TYPES_H
#define HEAPDB_CORECLR_LOADED_TYPES_H

#include "agent/coreclr/host/modules.h"

struct profiler;

/* Zero-initialise. */
struct loaded_types {
    bool is_calibrated;
    uintptr_t core_library, object_class, string_class, value_type_class;
    uint32_t empty_string_token; /* of the static field String.Empty */
    /* Of the tables in a module; 0 when not found. That of the fields is a row table. */
    size_t definitions_offset, instances_offset, fields_offset;
};

/* `module` is the one that the class is unloaded with. Generic instances and arrays are included,
 * and a class may come twice. */
typedef void loaded_type_visitor(void *context, const struct module *module, uintptr_t class);

/* Needs the profiler's unload lock, and a version whose layout is known (class_check.h). False if a
 * table was not found, or not read to its end. */
bool loaded_types_visit(struct loaded_types *types, struct profiler *profiler,
                        loaded_type_visitor *visit, void *context);

/* For a class that the runtime gave or `loaded_types_visit` found, on a known version. */
bool class_is_value_type(const struct loaded_types *types, uintptr_t class);

#endif
