/* What the profiling API tells of a class, from its MethodTable. These need the layout's
 * PART_NAMES, and a word that has proved to be a class (types.h). */
#ifndef HEAPDB_CLR_CLASS_RECORDS_H
#define HEAPDB_CLR_CLASS_RECORDS_H

#include "clr/field_record.h"

/* Where the metadata defines it. False for an array. */
bool clr_class_read_definition(const struct clr *clr, uintptr_t class, uintptr_t *module,
                               uint32_t *token);

/* Reads at most `capacity` type arguments, and says how many that was. */
bool clr_class_read_arguments(const struct clr *clr, uintptr_t class, uintptr_t *arguments,
                              uint32_t capacity, uint32_t *count);

/* Returns the rank, or 0 if it is no array. */
uint32_t clr_class_read_array(const struct clr *clr, uintptr_t class, uintptr_t *element);

bool clr_class_is_struct(const struct clr *clr, uintptr_t class);
/* The bytes that a struct takes in another, or 0. */
uint32_t clr_struct_size(const struct clr *clr, uintptr_t class);

/* The records of the fields that a class itself declares. Its statics follow the others. */
struct class_fields {
    uintptr_t shared_part, first;
    uint32_t instance_count;
};

bool clr_class_find_fields(const struct clr *clr, uintptr_t class, struct class_fields *fields);
/* Returns the field's token, or 0 unless the record points back to the class. */
uint32_t clr_class_read_field(const struct clr *clr, const struct class_fields *fields,
                              uint32_t index, struct field_record *field);

/* The proof for a class of continuations, which borrows its shared part from another. It takes any
 * word. */
bool clr_class_is_continuation(const struct clr *clr, uintptr_t class);

#endif
