/* An array of objects, one a line. */
#include <string.h>

#include "base/text.h"
#include "report/table_writer.h"

/* A byte that is not valid UTF-8 becomes the four characters \xNN. */
static void write_string(FILE *out, const char *text, size_t size)
{
    putc('"', out);
    size_t written = 0;
    for (size_t at = 0; at < size;) {
        struct character character = text_decode(text + at, size - at);
        bool is_syntax = character.code == '"' || character.code == '\\';
        if (is_syntax || !character.is_valid || text_is_hidden(character.code)) {
            fwrite(text + written, 1, at - written, out);
            if (is_syntax)
                fprintf(out, "\\%c", text[at]);
            else
                fprintf(out, character.is_valid ? "\\u%04x" : "\\\\x%02x", character.code);
            written = at + character.size;
        }
        at += character.size;
    }
    fwrite(text + written, 1, size - written, out);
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
