/* Columns for people. Rows wait in a page until their widths are known; a longer table goes out a
 * page at a time, and its columns only ever widen. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "base/text.h"
#include "base/units.h"
#include "report/table_writer.h"

enum {
    GAP = 2,
    NARROWEST_NAME = 16,
    WIDEST_PADDING = 200, /* one huge value should not pad every other row */
    PAGE_CELLS = 1 << 18,
    PAGE_TEXT_SIZE = 16 << 20,
};

struct page_cell {
    size_t offset, size; /* of its escaped text */
    enum console_style style;
    bool is_total;
};

struct page_column {
    size_t width, fitted_width;
    bool is_name, has_text, has_number;
};

struct page {
    struct page_cell *cells;
    size_t cell_count, cell_capacity;
    char *text;
    size_t text_size, text_capacity;
    bool has_colour, has_unicode;
    bool last_was_total;
    size_t column_count; /* of those that people see */
    struct page_column columns[];
};

static void add_text(struct table *table, const char *text, size_t size, enum console_style style)
{
    struct page *page = table->page;
    if (!array_reserve(&page->cells, &page->cell_capacity, page->cell_count + 1, &table->failure) ||
        !array_reserve(&page->text, &page->text_capacity,
                       page->text_size + TEXT_ESCAPE_GROWTH * size + 1, &table->failure)) {
        table->has_failed = true;
        return;
    }
    char *escaped = page->text + page->text_size;
    size = text_escape(text, size, escaped);
    struct page_column *column = &page->columns[page->cell_count % page->column_count];
    size_t width = text_width(escaped, size);
    if (width > column->width)
        column->width = width < WIDEST_PADDING ? width : WIDEST_PADDING;
    page->cells[page->cell_count++] = (struct page_cell){
        .offset = page->text_size, .size = size, .style = style, .is_total = table->in_totals};
    page->text_size += size;
}

static void aligned_begin(struct table *table)
{
    struct page *page = calloc(1, sizeof *page + table->column_count * sizeof *page->columns);
    table->page = page;
    if (!page) {
        table->has_failed = !error_no_memory(&table->failure);
        return;
    }
    page->has_colour = console_has_colour(table->out);
    page->has_unicode = console_has_unicode();
    for (size_t i = 0; i < table->column_count; i++) {
        enum column_type type = table->columns[i].type;
        if (table->columns[i].heading)
            page->columns[page->column_count++] = (struct page_column){
                .is_name = type == COLUMN_NAME,
                .has_text = type == COLUMN_TEXT || type == COLUMN_NAME || type == COLUMN_FLAG,
                .has_number = type != COLUMN_VALUE};
    }
    for (size_t i = 0; i < table->column_count; i++) {
        const char *heading = table->columns[i].heading;
        if (heading)
            add_text(table, heading, strlen(heading), STYLE_BOLD);
    }
}

static bool is_delta(enum column_type type)
{
    return type == COLUMN_COUNT_DELTA || type == COLUMN_BYTES_DELTA;
}

static struct plain_number human_number(const struct cell *cell, enum column_type type)
{
    struct plain_number number;
    if (type == COLUMN_PERCENT) {
        double percent = cell->kind == CELL_REAL ? cell->real : (double)cell->integer;
        snprintf(number.text, sizeof number.text, "%.1f%%", percent);
        return number;
    }
    struct units_text units;
    if (cell->kind == CELL_REAL)
        return cell_plain_number(cell, type);
    if (type == COLUMN_FLAG)
        return cell->integer ? (struct plain_number){"yes"} : (struct plain_number){"no"};
    if (type == COLUMN_COUNT || type == COLUMN_COUNT_DELTA)
        units = units_count(cell->integer);
    else if (type == COLUMN_BYTES || type == COLUMN_BYTES_DELTA)
        units = units_size(cell->integer);
    else if (type == COLUMN_DURATION)
        units = units_duration(cell->integer);
    else
        return cell_plain_number(cell, type);
    snprintf(number.text, sizeof number.text, "%s%s",
             is_delta(type) && cell->integer > 0 ? "+" : "", units.text);
    return number;
}

static const char *null_text(const struct table *table, enum column_type type)
{
    if (type == COLUMN_VALUE)
        return "NULL";
    return table->in_totals || type == COLUMN_TEXT || type == COLUMN_NAME ? "" : "-";
}

static void aligned_cell(struct table *table, const struct cell *cell)
{
    struct page *page = table->page;
    struct page_column *column = &page->columns[page->cell_count % page->column_count];
    enum column_type type = table->columns[table->next_column].type;
    enum console_style style = table->in_totals ? STYLE_BOLD : STYLE_PLAIN;
    if (cell->kind == CELL_NULL) {
        const char *text = null_text(table, type);
        add_text(table, text, strlen(text), STYLE_FAINT);
    } else if (cell->kind == CELL_TEXT) {
        column->has_text |= type == COLUMN_VALUE;
        add_text(table, cell->text, cell->size, style);
    } else {
        column->has_number = true;
        if (is_delta(type) && cell->integer != 0 && !table->in_totals)
            style = cell->integer > 0 ? STYLE_RED : STYLE_GREEN;
        struct plain_number number = human_number(cell, type);
        add_text(table, number.text, strlen(number.text), style);
    }
}

/* Takes cells from the widest name until the line fits, or no name can spare one. */
static void fit_columns(struct page *page, size_t terminal_width)
{
    size_t line_width = GAP * (page->column_count - 1);
    for (size_t i = 0; i < page->column_count; i++) {
        page->columns[i].fitted_width = page->columns[i].width;
        line_width += page->columns[i].width;
    }
    for (; line_width > terminal_width; line_width--) {
        struct page_column *widest = NULL;
        for (size_t i = 0; i < page->column_count; i++) {
            struct page_column *column = &page->columns[i];
            if (column->is_name &&
                column->fitted_width > (widest ? widest->fitted_width : NARROWEST_NAME))
                widest = column;
        }
        if (!widest)
            return;
        widest->fitted_width--;
    }
}

static void write_rule(const struct table *table)
{
    const struct page *page = table->page;
    if (page->has_colour)
        fputs(console_style(STYLE_FAINT), table->out);
    for (size_t i = 0; i < page->column_count; i++) {
        fprintf(table->out, "%*s", i > 0 ? GAP : 0, "");
        for (size_t cell = 0; cell < page->columns[i].fitted_width; cell++)
            fputs(page->has_unicode && table->is_terminal ? "─" : "-", table->out);
    }
    fprintf(table->out, "%s\n", page->has_colour ? console_style(STYLE_PLAIN) : "");
}

static void write_row(const struct table *table, const struct page_cell *cells)
{
    const struct page *page = table->page;
    size_t spaces = 0; /* written only before text, so no line ends in any */
    for (size_t i = 0; i < page->column_count; i++) {
        const struct page_column *column = &page->columns[i];
        char *text = page->text + cells[i].offset;
        size_t size = cells[i].size;
        if (column->is_name && table->is_terminal)
            size = text_shorten(text, size, column->fitted_width, page->has_unicode);
        size_t width = text_width(text, size);
        size_t padding = width < column->fitted_width ? column->fitted_width - width : 0;
        size_t leading = column->has_number && !column->has_text ? padding : 0;
        spaces += leading;
        if (size > 0) {
            bool is_styled = page->has_colour && cells[i].style != STYLE_PLAIN;
            fprintf(table->out, "%*s%s", (int)spaces, "",
                    is_styled ? console_style(cells[i].style) : "");
            fwrite(text, 1, size, table->out);
            if (is_styled)
                fputs(console_style(STYLE_PLAIN), table->out);
            spaces = 0;
        }
        spaces += padding - leading + GAP;
    }
    putc('\n', table->out);
}

static void write_page(struct table *table)
{
    struct page *page = table->page;
    console_progress_end();
    fit_columns(page, console_width(table->out));
    for (size_t first = 0; first < page->cell_count; first += page->column_count) {
        if (page->cells[first].is_total && !page->last_was_total)
            write_rule(table);
        page->last_was_total = page->cells[first].is_total;
        write_row(table, &page->cells[first]);
    }
    page->cell_count = page->text_size = 0;
}

static void aligned_end_row(struct table *table)
{
    if (table->page->cell_count >= PAGE_CELLS || table->page->text_size >= PAGE_TEXT_SIZE)
        write_page(table);
}

static void aligned_discard(struct table *table)
{
    if (!table->page)
        return;
    free(table->page->cells);
    free(table->page->text);
    free(table->page);
}

const struct table_writer aligned_writer = {.begin = aligned_begin,
                                            .cell = aligned_cell,
                                            .end_row = aligned_end_row,
                                            .end = write_page,
                                            .discard = aligned_discard};
