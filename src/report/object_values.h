/* The stored values of one object, for `show`. `top` limits the elements of an array. */
#ifndef HEAPDB_REPORT_OBJECT_VALUES_H
#define HEAPDB_REPORT_OBJECT_VALUES_H

#include "analysis/value_text.h"
#include "report/object_report.h"

/* Leaves out the parts of compounds. Stops, and fails, when `visit` does. */
bool object_values_each(const struct heap *heap, uint32_t id, size_t top,
                        bool (*visit)(void *context, const struct field_value *value),
                        void *context, struct error *error);

/* For people. Prints nothing for an object without values. */
bool object_values_print(FILE *out, const struct heap *heap, uint32_t id,
                         const struct object_options *options, struct error *error);

#endif
