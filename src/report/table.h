/* Rows for people (aligned, in human units, fitted to the terminal) or for programs (CSV, JSON).
 *
 * Fill each row's cells from left to right. A failure is remembered and reported by `table_end`,
 * so adding cells needs no checks. Text stays text in every format. */
#ifndef HEAPDB_REPORT_TABLE_H
#define HEAPDB_REPORT_TABLE_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

enum table_format { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSON };

/* How people see a column. CSV and JSON get plain numbers, and addresses as "0x...". */
enum column_type {
    COLUMN_TEXT,
    COLUMN_NAME, /* text that is shortened when the terminal is narrow */
    COLUMN_INTEGER,
    COLUMN_COUNT,
    COLUMN_COUNT_DELTA,
    COLUMN_BYTES,
    COLUMN_BYTES_DELTA,
    COLUMN_DURATION, /* nanoseconds */
    COLUMN_PERCENT,  /* a real from 0 to 100 */
    COLUMN_FLAG,     /* 0 or 1; "no" or "yes" */
    COLUMN_ADDRESS,
    COLUMN_VALUE, /* whatever SQL gives, as it is */
};

struct column {
    const char *key;     /* for CSV and JSON, as in SQL; NULL hides the column there */
    const char *heading; /* for people; NULL hides the column from them */
    enum column_type type;
};

struct table;

/* `columns` outlive the table. Returns NULL without memory, which every other call accepts. */
struct table *table_begin(FILE *out, enum table_format format, const struct column *columns,
                          size_t column_count);

void table_text(struct table *table, const char *text);                    /* NULL gives a null */
void table_text_sized(struct table *table, const char *text, size_t size); /* may hold NULs */
void table_integer(struct table *table, int64_t value);
void table_measured(struct table *table, int64_t value); /* a negative value gives a null */
void table_real(struct table *table, double value);
void table_null(struct table *table);

/* The next row is a totals row: set apart for people, and left out of CSV and JSON. */
void table_totals(struct table *table);

/* Whether more rows are in vain, as when the reader has closed the pipe. */
bool table_has_failed(const struct table *table);

/* Prints what is left, checks the output for errors, and frees the table. */
bool table_end(struct table *table, struct error *error);
/* Frees the table after a failure elsewhere, and prints no more. */
void table_abandon(struct table *table);

#endif
