#include "report/object_values.h"

#include "base/array.h"
#include "base/console.h"
#include "report/path_report.h"
#include "report/plain_names.h"

struct printer {
    FILE *out;
    bool is_full;
    bool has_begun;
    struct table *table;
    uint32_t shown, length; /* elements of an array */
};

bool object_values_each(const struct heap *heap, uint32_t id, size_t top,
                        bool (*visit)(void *context, const struct field_value *value),
                        void *context, struct error *error)
{
    struct value_cursor cursor;
    struct field_value value;
    if (!value_cursor_start(&cursor, heap->reader, id, id, error))
        return false;
    while (value_cursor_next(&cursor, heap->reader, &value, error)) {
        if (!value.object_id || value.index >= top)
            return true;
        if (!value.field->is_part && !visit(context, &value))
            return false;
    }
    return false;
}

static bool add_row(void *context, const struct field_value *value)
{
    static const struct column columns[] = {
        {NULL, "Field", COLUMN_NAME},
        {NULL, "Type", COLUMN_NAME},
        {NULL, "Value", COLUMN_TEXT},
    };
    struct printer *printer = context;
    if (!printer->has_begun) {
        fputs("\nIts values:\n", printer->out);
        printer->table = table_begin(printer->out, FORMAT_TABLE, columns, COUNT_OF(columns));
    }
    printer->has_begun = true;
    printer->shown = value->index + 1;
    printer->length = value->length;
    struct value_text name = value_field_name(value), text = value_text(value);
    table_text(printer->table,
               printer->is_full || !*value->field->name ? name.text : plain_field(name.text).text);
    table_text(printer->table, value_type_name(value->field));
    table_text(printer->table, *text.text ? text.text : NULL);
    return true;
}

bool object_values_print(FILE *out, const struct heap *heap, uint32_t id,
                         const struct object_options *options, struct error *error)
{
    struct printer printer = {.out = out, .is_full = options->is_full};
    bool ok = object_values_each(heap, id, options->top, add_row, &printer, error);
    if (printer.has_begun && !table_finish(printer.table, ok, error))
        return false;
    uint32_t left_out = printer.length - printer.shown;
    if (left_out && printer.shown == options->top)
        console_line(out, "%s left out; --top 0 shows all that are stored.",
                     counted(left_out, "more element").text);
    else if (left_out)
        console_line(out, "%s not stored.", counted(left_out, "more element").text);
    return ok;
}
