/* CSV as in RFC 4180, with line feeds, that a spreadsheet opens without running anything. */
#include <string.h>

#include "base/text.h"
#include "report/table_writer.h"

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c);
}

static bool is_signed_number(const char *text, size_t size)
{
    for (size_t i = 1; i < size; i++) {
        if (!is_one_of(text[i], "0123456789."))
            return false;
    }
    return size > 1 && is_one_of(text[0], "+-");
}

/* Text that already has apostrophes before a formula gets one more, so the guard can be undone. */
static bool needs_guard(const char *text, size_t size)
{
    size_t at = 0;
    while (at < size && is_one_of(text[at], "' \n"))
        at++;
    return at < size && is_one_of(text[at], "=+-@\t\r") && !is_signed_number(text, size);
}

static bool needs_quotes(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == ',' || text[i] == '"' || text[i] == ';' || (uint8_t)text[i] < ' ')
            return true;
    }
    /* Quotes tell empty text from a null. */
    return size == 0 || text[0] == ' ' || text[size - 1] == ' ';
}

static void write_text(const struct table *table, const char *text, size_t size)
{
    bool is_quoted = needs_quotes(text, size);
    if (is_quoted)
        putc('"', table->out);
    if (needs_guard(text, size))
        putc('\'', table->out);
    size_t written = 0;
    for (size_t at = 0; at < size;) {
        struct character character = text_decode(text + at, size - at);
        /* Many readers stop at a NUL or at invalid UTF-8. */
        bool is_escaped = !character.is_valid || character.code == 0 ||
                          (table->is_terminal && text_is_hidden(character.code));
        if (is_escaped || character.code == '"') {
            fwrite(text + written, 1, at - written, table->out);
            text_write_escaped(table->out, text + at, character.size);
            written = is_escaped ? at + character.size : at;
        }
        at += character.size;
    }
    fwrite(text + written, 1, size - written, table->out);
    if (is_quoted)
        putc('"', table->out);
}

static void csv_end_row(struct table *table)
{
    putc('\n', table->out);
}

/* The header waits for the first row, so a command that fails before it prints nothing. */
static void write_header_if_first(struct table *table)
{
    if (table->row_count > 0)
        return;
    const char *separator = "";
    for (size_t i = 0; i < table->column_count; i++) {
        const char *key = table->columns[i].key;
        if (key) {
            fputs(separator, table->out);
            write_text(table, key, strlen(key));
            separator = ",";
        }
    }
    csv_end_row(table);
}

static void csv_cell(struct table *table, const struct cell *cell)
{
    if (table->row_is_begun)
        putc(',', table->out);
    else
        write_header_if_first(table);
    if (cell->kind == CELL_TEXT)
        write_text(table, cell->text, cell->size);
    else if (cell->kind != CELL_NULL)
        fputs(cell_plain_number(cell, table->columns[table->next_column].type).text, table->out);
}

const struct table_writer csv_writer = {
    .cell = csv_cell, .end_row = csv_end_row, .end = write_header_if_first};
