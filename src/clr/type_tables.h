/* The tables in which a module lists the classes that the runtime has loaded, and their fields.
 * The runtime only adds to them, and reads them without a lock too. */
#ifndef HEAPDB_CLR_TYPE_TABLES_H
#define HEAPDB_CLR_TYPE_TABLES_H

#include "clr/layout.h"

/* What every process has loaded, and so what shows that a table is the right one. */
struct clr_landmarks {
    uintptr_t core_library, object_class, string_class;
    uint32_t object_token, string_token;
    uint32_t empty_string_token; /* of the static field String.Empty */
};

/* Offsets in a module; 0 when not found. That of the fields is a row table. */
struct type_tables {
    size_t definitions, instances, fields;
};

/* Whether `type_tables_visit_instances` succeeds with this offset in every module. */
typedef bool instances_trial(void *context, size_t offset);

/* Tries the offsets that the layout gives, or searches. */
struct type_tables type_tables_find(const struct clr *clr, const struct clr_landmarks *landmarks,
                                    instances_trial *fits_every_module, void *context);

/* The first of those alone. */
size_t type_tables_find_definitions(const struct clr *clr, const struct clr_landmarks *landmarks);

typedef void class_visitor(void *context, uintptr_t class);

/* `table` is the module's address plus the offset, and `visit` may be NULL. Both give false for a
 * table that was not read to its end, or has a word that is no class. */
bool type_tables_visit_definitions(const struct clr *clr, uintptr_t table, class_visitor *visit,
                                   void *context);
/* The generic instances and arrays that are unloaded with the module. */
bool type_tables_visit_instances(const struct clr *clr, uintptr_t table, class_visitor *visit,
                                 void *context);

#endif
