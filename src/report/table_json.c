/* An array of objects, one a line. */
#include <string.h>

#include "report/json_escape.h"
#include "report/table_writer.h"

static void write_string(FILE *out, const char *text, size_t size)
{
    putc('"', out);
    json_escape(out, text, size, JSON_ALONE);
    putc('"', out);
}

static void json_cell(struct table *table, const struct cell *cell)
{
    const struct column *column = &table->columns[table->next_column];
    FILE *out = table->out;
    fputs(table->row_is_begun ? ", " : table->row_count > 0 ? ",\n  {" : "[\n  {", out);
    write_string(out, column->key, strlen(column->key));
    fputs(": ", out);
    if (cell->kind == CELL_NULL)
        fputs("null", out);
    else if (cell->kind == CELL_TEXT)
        write_string(out, cell->text, cell->size);
    else if (cell->kind == CELL_INTEGER && column->type == COLUMN_ADDRESS)
        fprintf(out, "\"%s\"", cell_plain_number(cell, column->type).text);
    else
        fputs(cell_plain_number(cell, column->type).text, out);
}

static void json_end_row(struct table *table)
{
    putc('}', table->out);
}

static void json_end(struct table *table)
{
    fputs(table->row_count > 0 ? "\n]\n" : "[]\n", table->out);
}

const struct table_writer json_writer = {
    .cell = json_cell, .end_row = json_end_row, .end = json_end};
