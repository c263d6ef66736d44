/* Listing the classes that the runtime has loaded. Its API cannot: asking for a class by token
 * loads it, which would change the target. So we read each module's own tables. */
#ifndef HEAPDB_CORECLR_LOADED_TYPES_H
#define HEAPDB_CORECLR_LOADED_TYPES_H

#include "agent/coreclr/types/type_source.h"
#include "clr/type_tables.h"

/* Zero-initialise. */
struct loaded_types {
    bool is_calibrated;
    struct clr_landmarks landmarks;
    uintptr_t value_type_class;
    struct type_tables tables;
};

/* `module` is the one that the class is unloaded with. Generic instances and arrays are included,
 * and a class may come twice. */
typedef void loaded_type_visitor(void *context, const struct module *module, uintptr_t class);

/* Needs what `source_visit_modules` does, and the layout's PART_TYPES. False if a table was not
 * found, or not read to its end. */
bool loaded_types_visit(struct loaded_types *types, struct type_source *source,
                        const struct clr *clr, loaded_type_visitor *visit, void *context);

/* For a class that the runtime gave or `loaded_types_visit` found. Needs PART_OBJECTS. */
bool class_is_value_type(struct type_source *source, const struct loaded_types *types,
                         uintptr_t class);

#endif
