#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/console.h"
#include "report/table_writer.h"

static const struct table_writer *const writers[] = {
    [FORMAT_TABLE] = &aligned_writer,
    [FORMAT_CSV] = &csv_writer,
    [FORMAT_JSON] = &json_writer,
};

struct plain_number cell_plain_number(const struct cell *cell, enum column_type type)
{
    struct plain_number number;
    if (cell->kind == CELL_INTEGER && type == COLUMN_ADDRESS) {
        snprintf(number.text, sizeof number.text, "0x%" PRIx64, (uint64_t)cell->integer);
    } else if (cell->kind == CELL_INTEGER) {
        snprintf(number.text, sizeof number.text, "%" PRId64, cell->integer);
    } else if (isinf(cell->real)) {
        /* JSON has no word for infinity, but its parsers read this as one. */
        snprintf(number.text, sizeof number.text, "%s9e999", cell->real < 0 ? "-" : "");
    } else {
        for (int digits = 15; digits <= 17; digits++) {
            snprintf(number.text, sizeof number.text, "%.*g", digits, cell->real);
            if (strtod(number.text, NULL) == cell->real)
                break;
        }
    }
    return number;
}

struct table *table_begin(FILE *out, enum table_format format, const struct column *columns,
                          size_t column_count)
{
    struct table *table = malloc(sizeof *table);
    if (!table)
        return NULL;
    *table = (struct table){.out = out,
                            .format = format,
                            .columns = columns,
                            .column_count = column_count,
                            .is_terminal = isatty(fileno(out))};
    if (writers[format]->begin)
        writers[format]->begin(table);
    return table;
}

bool table_has_failed(const struct table *table)
{
    return !table || table->has_failed;
}

static void add_cell(struct table *table, struct cell cell)
{
    if (table_has_failed(table))
        return;
    const struct table_writer *writer = writers[table->format];
    const struct column *column = &table->columns[table->next_column];
    bool for_people = table->format == FORMAT_TABLE;
    bool row_is_shown = for_people || !table->in_totals;
    if (row_is_shown && (for_people ? column->heading : column->key)) {
        writer->cell(table, &cell);
        table->row_is_begun = true;
    }
    if (++table->next_column < table->column_count || table->has_failed)
        return;
    if (row_is_shown) {
        writer->end_row(table);
        table->row_count++;
    }
    table->next_column = 0;
    table->in_totals = table->row_is_begun = false;
    if (ferror(table->out))
        table->has_failed = !console_flush(table->out, &table->failure);
}

void table_null(struct table *table)
{
    add_cell(table, (struct cell){.kind = CELL_NULL});
}

void table_text_sized(struct table *table, const char *text, size_t size)
{
    add_cell(table,
             (struct cell){.kind = text ? CELL_TEXT : CELL_NULL, .text = text, .size = size});
}

void table_text(struct table *table, const char *text)
{
    table_text_sized(table, text, text ? strlen(text) : 0);
}

void table_integer(struct table *table, int64_t value)
{
    add_cell(table, (struct cell){.kind = CELL_INTEGER, .integer = value});
}

void table_measured(struct table *table, int64_t value)
{
    add_cell(table, (struct cell){.kind = value < 0 ? CELL_NULL : CELL_INTEGER, .integer = value});
}

void table_real(struct table *table, double value)
{
    add_cell(table, (struct cell){.kind = isnan(value) ? CELL_NULL : CELL_REAL, .real = value});
}

void table_totals(struct table *table)
{
    if (table)
        table->in_totals = true;
}

bool table_end(struct table *table, struct error *error)
{
    if (!table)
        return error_no_memory(error);
    while (!table->has_failed && table->next_column > 0)
        table_null(table);
    if (!table->has_failed)
        writers[table->format]->end(table);
    bool done = !table->has_failed && console_flush(table->out, &table->failure);
    if (!done)
        *error = table->failure;
    table_abandon(table);
    return done;
}

void table_abandon(struct table *table)
{
    if (table && writers[table->format]->discard)
        writers[table->format]->discard(table);
    free(table);
}
