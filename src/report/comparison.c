#include "report/comparison.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/class_diff.h"
#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "report/class_rows.h"
#include "report/provenance.h"

/* A row has these figures twice: for all objects, and from REACHABLE on for the reachable ones. */
enum { BYTES_DELTA, COUNT_DELTA, BYTES_AFTER, COUNT_AFTER, BYTES_BEFORE, COUNT_BEFORE, REACHABLE };
static const char *const figure_keys[] = {"bytes_delta",
                                          "count_delta",
                                          "bytes_after",
                                          "count_after",
                                          "bytes_before",
                                          "count_before",
                                          "reachable_bytes_delta",
                                          "reachable_count_delta",
                                          "reachable_bytes_after",
                                          "reachable_count_after",
                                          "reachable_bytes_before",
                                          "reachable_count_before",
                                          NULL};

enum { FALLS_SHOWN = 5 };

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

static void set_figures(int64_t *figures, const int64_t count[2], const int64_t bytes[2])
{
    figures[BYTES_DELTA] = bytes[DIFF_AFTER] - bytes[DIFF_BEFORE];
    figures[COUNT_DELTA] = count[DIFF_AFTER] - count[DIFF_BEFORE];
    figures[BYTES_AFTER] = bytes[DIFF_AFTER];
    figures[COUNT_AFTER] = count[DIFF_AFTER];
    figures[BYTES_BEFORE] = bytes[DIFF_BEFORE];
    figures[COUNT_BEFORE] = count[DIFF_BEFORE];
}

/* With `hides_garbage`, both sets of figures are those of the reachable objects. */
static bool gather_rows(const struct class_diff *diff, const struct class_glob *glob,
                        bool hides_garbage, struct class_rows *rows, struct error *error)
{
    for (size_t i = 0; i < diff->count; i++) {
        const struct class_change *change = &diff->changes[i];
        struct class_row row = {.class = {.name = change->name, .module = change->module}};
        int64_t count[2], bytes[2];
        for (size_t side = 0; side < COUNT_OF(count); side++) {
            count[side] = change->count[side] - change->garbage[side].count;
            bytes[side] = change->bytes[side] - change->garbage[side].bytes;
        }
        set_figures(row.figures + REACHABLE, count, bytes);
        set_figures(row.figures, hides_garbage ? count : change->count,
                    hides_garbage ? bytes : change->bytes);
        if (!class_rows_add(rows, &row, glob, error))
            return false;
    }
    return true;
}

/* `figures` is NULL when they are not known. */
static void add_figures(struct table *table, const int64_t *figures)
{
    static const int order[] = {COUNT_BEFORE, COUNT_AFTER, COUNT_DELTA,
                                BYTES_BEFORE, BYTES_AFTER, BYTES_DELTA};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        if (figures)
            table_integer(table, figures[order[i]]);
        else
            table_null(table);
    }
}

static void add_cells(struct table *table, const struct class_row *row, bool knows_garbage)
{
    table_text(table, row->class.name);
    add_figures(table, row->figures);
    class_row_add_name(table, row);
    table_text(table, row->class.module);
    add_figures(table, knows_garbage ? row->figures + REACHABLE : NULL);
}

/* For people, who see one set of figures. */
static void add_row(struct table *table, const struct class_row *row)
{
    add_cells(table, row, false);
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
                       bool shows_falls, bool knows_garbage, struct error *error)
{
    bool is_wide = class_rows_have_room(out);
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
        {"reachable_count_before", NULL, COLUMN_COUNT},
        {"reachable_count_after", NULL, COLUMN_COUNT},
        {"reachable_count_delta", NULL, COLUMN_COUNT_DELTA},
        {"reachable_bytes_before", NULL, COLUMN_BYTES},
        {"reachable_bytes_after", NULL, COLUMN_BYTES},
        {"reachable_bytes_delta", NULL, COLUMN_BYTES_DELTA},
    };
    struct table *table = table_begin(out, options->format, columns, COUNT_OF(columns));
    if (options->format == FORMAT_TABLE) {
        add_rows_for_people(table, rows, options, shows_falls);
    } else {
        for (size_t i = 0; i < rows->count && i < options->top; i++)
            add_cells(table, &rows->items[i], knows_garbage);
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

static int64_t garbage_bytes(const struct class_diff *diff, enum diff_side side)
{
    int64_t total = 0;
    for (size_t i = 0; i < diff->count; i++)
        if (__builtin_add_overflow(total, diff->changes[i].garbage[side].bytes, &total))
            return INT64_MAX;
    return total;
}

static const char *garbage_cure(const struct comparison *comparison)
{
    bool is_before = !reach_can_tell(comparison->before);
    if (!is_before && reach_can_tell(comparison->after))
        return "--reachable leaves it out";
    const struct snapshot *snapshot = is_before ? comparison->before : comparison->after;
    struct provenance provenance;
    provenance_load(is_before ? comparison->before_store : comparison->after_store,
                    snapshot->recording_id, &provenance, &(struct error){0});
    return provenance_garbage_cure(&provenance, snapshot);
}

/* `with_garbage` is NULL unless the garbage is known. */
static void explain(FILE *out, const struct comparison *comparison,
                    const struct class_diff *with_garbage, enum table_format format)
{
    const struct snapshot *before = comparison->before, *after = comparison->after;
    const char *remark = garbage_remark(comparison);
    if (before->is_estimate || after->is_estimate)
        console_warn("these figures are estimates, scaled up from a sample of the objects");
    if (format != FORMAT_TABLE) {
        if (remark)
            console_note("%s; %s", remark,
                         with_garbage ? "the reachable_ columns leave it out"
                                      : garbage_cure(comparison));
        return;
    }
    fputc('\n', out);
    if (!remark)
        console_paragraph(out, "Both snapshots are after a full GC, so garbage is not included.");
    else if (with_garbage)
        console_paragraph(out,
                          "Only what roots reach is compared. The heap's garbage, which is left "
                          "out, went from %s to %s.",
                          units_size(garbage_bytes(with_garbage, DIFF_BEFORE)).text,
                          units_size(garbage_bytes(with_garbage, DIFF_AFTER)).text);
    else
        console_paragraph(out, "Note: %s; %s.", remark, garbage_cure(comparison));
    if (before->working_set_bytes != UNMEASURED && after->working_set_bytes != UNMEASURED)
        console_paragraph(
            out,
            "The working set, which also has GC free space and native memory, went "
            "from %s to %s%s.",
            units_size(before->working_set_bytes).text, units_size(after->working_set_bytes).text,
            before->has_parts && after->has_parts ? "; 'heapdb memory' shows each part" : "");
}

/* Unasked, garbage is looked for only where that is quick, and a failure to find it is no error. */
static bool compute(const struct comparison *comparison, bool insists, struct class_diff *diff,
                    bool *knows_garbage, struct error *error)
{
    const struct snapshot *before = comparison->before, *after = comparison->after;
    *diff = (struct class_diff){0};
    if (insists && !(reach_require(before, error) && reach_require(after, error)))
        return false;
    *knows_garbage = insists || (reach_is_quick(before) && reach_is_quick(after));
    while (!class_diff_compute(comparison->before_store, before, comparison->after_store, after,
                               *knows_garbage, diff, error)) {
        if (insists || !*knows_garbage)
            return false;
        class_diff_free(diff);
        *knows_garbage = false;
    }
    return true;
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
    bool knows_garbage = false, is_for_people = options->format == FORMAT_TABLE;
    bool done = compute(comparison, options->insists_on_reach || figure >= REACHABLE, &diff,
                        &knows_garbage, error) &&
                gather_rows(&diff, options->class_glob, is_for_people, &rows, error) &&
                comparison_introduce(out, comparison, options->format, error);
    if (done) {
        if (options->class_glob && rows.count == 0)
            class_glob_warn_unmatched(options->class_glob);
        int set = figure >= REACHABLE ? REACHABLE : 0;
        bool is_by_bytes = figure == set + BYTES_DELTA;
        class_rows_sort(&rows, figure, set + (is_by_bytes ? COUNT_DELTA : BYTES_DELTA));
        done = print_rows(out, &rows, options, shows_falls && is_by_bytes, knows_garbage, error);
    }
    if (done)
        explain(out, comparison, knows_garbage ? &diff : NULL, options->format);
    free(rows.items);
    class_diff_free(&diff);
    return done;
}
