/* What report/table.c shares with the writer of each format. */
#ifndef HEAPDB_REPORT_TABLE_WRITER_H
#define HEAPDB_REPORT_TABLE_WRITER_H

#include "report/table.h"

struct cell {
    enum { CELL_NULL, CELL_TEXT, CELL_INTEGER, CELL_REAL } kind;
    const char *text;
    size_t size;
    int64_t integer;
    double real;
};

struct table {
    FILE *out;
    enum table_format format;
    const struct column *columns;
    size_t column_count;
    size_t next_column, row_count;
    bool in_totals;    /* the current row is a totals row */
    bool row_is_begun; /* a cell of the current row has been written */
    bool is_terminal;
    bool has_failed;
    struct error failure;
    struct page *page; /* FORMAT_TABLE's rows, which wait until their widths are known */
};

/* `cell` adds to `next_column`. `begin` and `discard` may be NULL. */
struct table_writer {
    void (*begin)(struct table *table);
    void (*cell)(struct table *table, const struct cell *cell);
    void (*end_row)(struct table *table);
    void (*end)(struct table *table);
    void (*discard)(struct table *table);
};

extern const struct table_writer aligned_writer, csv_writer, json_writer;

/* A number as programs read it; reals have just the digits that give them back. */
struct plain_number {
    char text[40];
};
struct plain_number cell_plain_number(const struct cell *cell, enum column_type type);

#endif
