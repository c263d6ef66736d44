#include "report/comparison.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/class_diff.h"
#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "report/class_rows.h"
#include "report/provenance.h"

enum { BYTES_DELTA, COUNT_DELTA, BYTES_AFTER, COUNT_AFTER, BYTES_BEFORE, COUNT_BEFORE };
static const char *const figure_keys[] = {"bytes_delta", "count_delta",  "bytes_after",
                                          "count_after", "bytes_before", "count_before",
                                          NULL};

enum { FALLS_SHOWN = 5, WIDTH_FOR_ALL_COLUMNS = 120 };

static bool is_imported(const struct snapshot *snapshot)
{
    return strcmp(snapshot->trigger, "import") == 0;
}

bool comparison_introduce(FILE *out, const struct comparison *comparison, enum table_format format,
                          struct error *error)
{
    struct provenance before, after;
    if (!provenance_load(comparison->before_store, comparison->before->recording_id, &before,
                         error) ||
        !provenance_load(comparison->after_store, comparison->after->recording_id, &after, error))
        return false;
    provenance_warn_of_platforms(&before, &after);
    if (is_imported(comparison->before) != is_imported(comparison->after))
        console_warn("only one side is from a .gcdump; dotnet-gcdump leaves out outer classes, so "
                     "a nested class may show as both a rise and a fall");
    if (format != FORMAT_TABLE)
        return true;
    provenance_print_title(out, "before: ", comparison->before_store, comparison->before, &before);
    provenance_print_title(out, "after:  ", comparison->after_store, comparison->after, &after);
    fputc('\n', out);
    return true;
}

static bool gather_rows(const struct class_diff *diff, const struct class_glob *glob,
                        struct class_rows *rows, struct error *error)
{
    for (size_t i = 0; i < diff->count; i++) {
        const int64_t *count = diff->changes[i].count, *bytes = diff->changes[i].bytes;
        struct class_row row = {
            .class = {.name = diff->changes[i].name, .module = diff->changes[i].module},
            .figures = {[BYTES_DELTA] = bytes[DIFF_AFTER] - bytes[DIFF_BEFORE],
                        [COUNT_DELTA] = count[DIFF_AFTER] - count[DIFF_BEFORE],
                        [BYTES_AFTER] = bytes[DIFF_AFTER],
                        [COUNT_AFTER] = count[DIFF_AFTER],
                        [BYTES_BEFORE] = bytes[DIFF_BEFORE],
                        [COUNT_BEFORE] = count[DIFF_BEFORE]}};
        if (!class_rows_add(rows, &row, glob, error))
            return false;
    }
    return true;
}

static void add_row(struct table *table, const struct class_row *row)
{
    table_text(table, row->class.name);
    table_integer(table, row->figures[COUNT_BEFORE]);
    table_integer(table, row->figures[COUNT_AFTER]);
    table_integer(table, row->figures[COUNT_DELTA]);
    table_integer(table, row->figures[BYTES_BEFORE]);
    table_integer(table, row->figures[BYTES_AFTER]);
    table_integer(table, row->figures[BYTES_DELTA]);
    class_row_add_name(table, row);
    table_text(table, row->class.module);
}

/* Moves the changed rows to the front, in their order, and returns how many they are. */
static size_t put_changed_first(struct class_rows *rows)
{
    size_t changed = 0;
    for (size_t i = 0; i < rows->count; i++) {
        struct class_row row = rows->items[i];
        if (row.figures[BYTES_DELTA] != 0 || row.figures[COUNT_DELTA] != 0) {
            rows->items[i] = rows->items[changed];
            rows->items[changed++] = row;
        }
    }
    return changed;
}

static void add_rows_for_people(struct table *table, struct class_rows *rows,
                                const struct summary_options *options, bool shows_falls)
{
    size_t listed = options->class_glob ? rows->count : put_changed_first(rows);
    size_t shown = listed < options->top ? listed : options->top;
    size_t first_fall = listed;
    while (shows_falls && first_fall > shown && listed - first_fall < FALLS_SHOWN &&
           rows->items[first_fall - 1].figures[BYTES_DELTA] < 0)
        first_fall--;

    struct class_sum sum;
    for (size_t i = 0; i < shown; i++)
        add_row(table, &rows->items[i]);
    if (shown < first_fall) {
        class_rows_sum(rows, shown, first_fall, "(", "more ", ")", &sum);
        add_row(table, &sum.row);
    }
    for (size_t i = first_fall; i < listed; i++)
        add_row(table, &rows->items[i]);
    if (listed < rows->count) {
        class_rows_sum(rows, listed, rows->count, "(", "unchanged ", ")", &sum);
        add_row(table, &sum.row);
    }
    class_rows_sum(rows, 0, rows->count, "total of ", options->class_glob ? "matching " : "", "",
                   &sum);
    table_totals(table);
    add_row(table, &sum.row);
}

static bool print_rows(FILE *out, struct class_rows *rows, const struct summary_options *options,
                       bool shows_falls, struct error *error)
{
    /* A narrow terminal is better spent on names: what was before follows from the rest. */
    bool is_wide = console_width(out) >= WIDTH_FOR_ALL_COLUMNS;
    const struct column columns[] = {
        {"class", NULL, COLUMN_TEXT},
        {"count_before", is_wide ? "Objects before" : NULL, COLUMN_COUNT},
        {"count_after", is_wide ? "After" : "Objects", COLUMN_COUNT},
        {"count_delta", "Change", COLUMN_COUNT_DELTA},
        {"bytes_before", is_wide ? "Size before" : NULL, COLUMN_BYTES},
        {"bytes_after", is_wide ? "After" : "Size", COLUMN_BYTES},
        {"bytes_delta", "Change", COLUMN_BYTES_DELTA},
        {NULL, "Class", COLUMN_NAME},
        {"module", NULL, COLUMN_TEXT},
    };
    struct table *table = table_begin(out, options->format, columns, COUNT_OF(columns));
    if (options->format == FORMAT_TABLE) {
        add_rows_for_people(table, rows, options, shows_falls);
    } else {
        for (size_t i = 0; i < rows->count && i < options->top; i++)
            add_row(table, &rows->items[i]);
    }
    return table_end(table, error);
}

static const char *garbage_remark(const struct comparison *comparison)
{
    bool before = comparison->before->after_full_gc, after = comparison->after->after_full_gc;
    if (before && after)
        return NULL;
    if (before)
        return "the second snapshot is not after a full GC, so growth may be garbage";
    if (after)
        return "the first snapshot is not after a full GC, so garbage in it may hide growth";
    return "neither snapshot is after a full GC, so changes may be garbage";
}

static void explain(FILE *out, const struct comparison *comparison, enum table_format format)
{
    const struct snapshot *before = comparison->before, *after = comparison->after;
    const char *remark = garbage_remark(comparison);
    if (before->is_estimate || after->is_estimate)
        console_warn("these figures are estimates, scaled up from a sample of the objects");
    if (format != FORMAT_TABLE) {
        if (remark)
            console_note("%s", remark);
        return;
    }
    fputc('\n', out);
    if (remark)
        console_paragraph(out, "Note: %s; 'heapdb collect --gc' clears it first.", remark);
    else
        console_paragraph(out, "Both snapshots are after a full GC, so garbage is not included.");
    if (before->working_set_bytes != UNMEASURED && after->working_set_bytes != UNMEASURED)
        console_paragraph(out,
                          "The working set, which also has free space and native memory, went "
                          "from %s to %s.",
                          units_size(before->working_set_bytes).text,
                          units_size(after->working_set_bytes).text);
}

bool comparison_print(FILE *out, const struct comparison *comparison,
                      const struct summary_options *options, bool shows_falls, struct error *error)
{
    int figure = BYTES_DELTA;
    if (options->sort_column &&
        !class_rows_find_figure(figure_keys, options->sort_column, &figure, error))
        return false;
    struct class_diff diff;
    struct class_rows rows = {0};
    bool done = class_diff_compute(comparison->before_store, comparison->before,
                                   comparison->after_store, comparison->after, &diff, error) &&
                gather_rows(&diff, options->class_glob, &rows, error) &&
                comparison_introduce(out, comparison, options->format, error);
    if (done) {
        if (options->class_glob && rows.count == 0)
            class_glob_warn_unmatched(options->class_glob);
        class_rows_sort(&rows, figure, figure == BYTES_DELTA ? COUNT_DELTA : BYTES_DELTA);
        done = print_rows(out, &rows, options, shows_falls && figure == BYTES_DELTA, error);
    }
    if (done)
        explain(out, comparison, options->format);
    free(rows.items);
    class_diff_free(&diff);
    return done;
}
