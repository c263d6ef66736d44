/* The primitive fields of a class, read from the bytes that wire/values.h describes. */
#ifndef HEAPDB_STORE_VALUE_LAYOUT_H
#define HEAPDB_STORE_VALUE_LAYOUT_H

#include "base/error.h"
#include "wire/values.h"

enum { MAX_VALUE_LAYOUT_SIZE = 512 << 10 };

struct enum_member {
    const char *name;
    uint64_t bits;
};

struct value_field {
    const char *name; /* empty for an element or a box that is itself the value */
    enum value_type type;
    enum value_type primitive; /* what is stored: an enum's integer; VALUE_UNKNOWN for nothing */
    uint32_t offset;
    uint32_t part_count; /* of a compound: so many fields before this one */
    bool is_part;
    const char *enum_name;
    const struct enum_member *members;
    uint32_t member_count;
};

struct value_layout {
    const uint8_t *bytes; /* that it was read from */
    size_t size;
    uint32_t array_start, element_size; /* both 0 unless an array */
    uint32_t extent;                    /* where the last field ends */
    uint32_t field_count;
    struct value_field fields[];
};

/* Takes any bytes, and sets `*layout` to NULL if they are malformed. Fails only for lack of memory.
 * The layout is one block, which the caller frees. */
bool value_layout_read(const uint8_t *bytes, size_t size, struct value_layout **layout,
                       struct error *error);

/* A field's bits become a cell, in which small negative numbers are small too; and back, with the
 * sign extended. */
uint64_t value_to_cell(enum value_type primitive, uint64_t bits);
uint64_t value_from_cell(enum value_type primitive, uint64_t cell);
bool value_type_is_signed(enum value_type primitive);

#endif
