/* The runtime's private record of a field, its FieldDesc. */
#ifndef HEAPDB_CLR_FIELD_RECORD_H
#define HEAPDB_CLR_FIELD_RECORD_H

#include "clr/row_table.h"
#include "clr/signature.h"

struct field_record {
    uintptr_t class;
    uint32_t row : 24, is_static : 1, is_per_thread : 1, has_address : 1, : 3;
    uint32_t has_whole_row : 1, : 1; /* up to .NET 7, `row` otherwise shares its bits with a hash */
    uint32_t offset : 27, element : 5;
};

static inline uint32_t field_record_row(const struct clr *clr, const struct field_record *field)
{
    enum { SHARED_ROW_MASK = (1 << 17) - 1 };
    bool is_shared = clr_is(clr->layout, CLR_FIELD_ROW_MAY_HOLD_HASH) && !field->has_whole_row;
    return is_shared ? field->row & SHARED_ROW_MASK : field->row;
}

static inline bool field_record_has_token(const struct clr *clr, const struct field_record *field,
                                          uint32_t token)
{
    return field->row == TOKEN_ROW(token) || field_record_row(clr, field) == TOKEN_ROW(token);
}

/* Looks in a module's table of fields, which for a generic class has those of its definition.
 * Returns the record's address, or 0. */
static inline uintptr_t field_record_find(const struct clr *clr, uintptr_t table, uint32_t token,
                                          struct field_record *field)
{
    uintptr_t address = row_table_get(clr, table, token);
    return clr_read(clr, address, field, sizeof *field) && field_record_has_token(clr, field, token)
               ? address
               : 0;
}

/* Hot reload gives a class that is already loaded such fields. They have storage of their own. */
static inline bool field_record_is_added(const struct field_record *field)
{
    enum { OFFSET_OF_ADDED = (1 << 27) - 5 };
    return field->offset == OFFSET_OF_ADDED;
}

/* A static of a struct type is a reference to a box. */
static inline bool field_record_holds_reference(const struct field_record *field)
{
    return field->element == ELEMENT_CLASS || field->element == ELEMENT_VALUE_TYPE;
}

#endif
