/* The columns and rows of one list of `heapdb memory`. */
#ifndef HEAPDB_REPORT_MEMORY_TABLE_H
#define HEAPDB_REPORT_MEMORY_TABLE_H

#include "report/memory_lines.h"
#include "report/table.h"

enum { MEMORY_COLUMN_COUNT = 16 };

/* It stays where it is until `table_end` has ended its `table`. */
struct memory_table {
    struct table *table;
    struct column columns[MEMORY_COLUMN_COUNT];
    enum table_format format;
    enum memory_listing listing;
    size_t top;
};

/* CSV and JSON have the same keys whether or not it `shows_change`. */
void memory_table_begin(struct memory_table *table, FILE *out, enum table_format format,
                        enum memory_listing listing, bool shows_change, size_t top);
void memory_table_add(struct memory_table *table, int64_t pid,
                      const struct memory_state states[MOMENT_COUNT],
                      const struct memory_lines *lines);

#endif
