/* A stored value as people read it. */
#ifndef HEAPDB_ANALYSIS_VALUE_TEXT_H
#define HEAPDB_ANALYSIS_VALUE_TEXT_H

#include "store/value_cursor.h"

/* Names in it come from the target, so escape it as any such text. */
struct value_text {
    char text[1100];
};

/* "total", "[3].key"; "<value>" for what a box holds. */
struct value_text value_field_name(const struct field_value *value);
/* "int", "DateTime", "Shop.Status"; NULL when it is not known. */
const char *value_type_name(const struct value_field *field);

/* "true", "Shipped", "19.90", "2026-03-01 09:30:00Z". Empty for a type that is not known, and for
 * bits that are no value of a compound's type. */
struct value_text value_text(const struct field_value *value);

/* The same for the one value in a box of that class; empty for any other object. */
bool value_text_of_box(struct object_reader *reader, uint32_t id, const char *class,
                       struct value_text *text, struct error *error);

/* Of a float or a double. */
double value_real(const struct field_value *value);

#endif
