#include "report/object_report.h"

#include "analysis/backlinks.h"
#include "analysis/references.h"
#include "base/array.h"
#include "report/object_values.h"
#include "report/object_view.h"
#include "report/path_report.h"

struct viewer {
    const struct heap *heap;
    uint32_t id;
    size_t top;
    struct table *table;
    uint64_t count; /* of the direction at hand */
    struct error *error;
};

static bool add_row(struct viewer *viewer, const char *relation, const char *field, uint32_t id,
                    const char *holder)
{
    const struct heap *heap = viewer->heap;
    struct table *table = viewer->table;
    struct string_value string = {0};
    const char *method = NULL;
    table_text(table, relation);
    table_text(table, *field ? field : NULL);
    if (!object_cells(table, heap, id, viewer->error) ||
        (id && !heap_method_of(heap, id, &method, viewer->error)) ||
        (id && !heap_string_of(heap, id, &string, viewer->error)))
        return false;
    table_measured(table, id ? (int64_t)heap_size_of(heap, id) : UNMEASURED);
    table_measured(table,
                   id && heap_is_reached(heap, id) ? (int64_t)heap_retained(heap, id) : UNMEASURED);
    table_text(table, id ? heap_class_of(heap, id) : NULL);
    table_text(table, holder);
    if (string.text)
        table_text_sized(table, string.text, string.text_size);
    else
        table_null(table);
    table_text(table, method);
    return true;
}

static bool add_value(void *context, const struct field_value *value)
{
    struct viewer *viewer = context;
    struct table *table = viewer->table;
    struct value_text text = value_text(value);
    table_text(table, "value");
    table_text(table, value_field_name(value).text);
    if (!object_cells(table, viewer->heap, 0, viewer->error))
        return false;
    table_null(table);
    table_null(table);
    table_text(table, value_type_name(value->field));
    table_null(table);
    table_text(table, *text.text ? text.text : NULL);
    table_null(table);
    return true;
}

static bool add_target(void *context, const struct ref *ref)
{
    struct viewer *viewer = context;
    return viewer->count++ >= viewer->top ||
           add_row(viewer, "refers to",
                   heap_field_label(viewer->heap, viewer->id, ref->slot, FIELD_EXACT).text,
                   ref->to_id, NULL);
}

static bool add_referrers(struct viewer *viewer)
{
    const struct heap *heap = viewer->heap;
    viewer->count = 0;
    for (const struct root *root = heap->roots; root < heap->roots + heap->root_count; root++)
        if (root->object_id == viewer->id && viewer->count++ < viewer->top &&
            !add_row(viewer, "root", "", 0, root_label(root).text))
            return false;
    struct backlinks backlinks;
    bool ok = backlinks_open(heap, &backlinks, viewer->error);
    const struct graph *graph = &backlinks.graph;
    for (uint32_t at = ok ? graph->first_ref[viewer->id] : 0;
         ok && at < graph->first_ref[viewer->id + 1] && viewer->count++ < viewer->top; at++) {
        uint32_t from = graph->targets[at];
        ok = add_row(viewer, "referred to by",
                     heap_field_label(heap, from, graph->slots[at], FIELD_EXACT).text, from, NULL);
    }
    backlinks_close(&backlinks);
    return ok;
}

bool object_print(FILE *out, const struct heap *heap, uint32_t id,
                  const struct object_options *options, struct error *error)
{
    static const struct column columns[] = {
        {"relation", NULL, COLUMN_TEXT},
        {"field", NULL, COLUMN_TEXT},
        OBJECT_COLUMNS,
        {"size", NULL, COLUMN_BYTES},
        {"retained_bytes", NULL, COLUMN_BYTES},
        {"class", NULL, COLUMN_TEXT},
        {"holder", NULL, COLUMN_TEXT},
        {"value", NULL, COLUMN_TEXT},
        {"method", NULL, COLUMN_TEXT},
    };
    warn_if_sampled(&heap->snapshot);
    if (options->format == FORMAT_TABLE)
        return object_view_print(out, heap, id, options, error);
    struct viewer viewer = {.heap = heap,
                            .id = id,
                            .top = options->top,
                            .table = table_begin(out, options->format, columns, COUNT_OF(columns)),
                            .error = error};
    bool ok = add_row(&viewer, "self", "", id, heap_holder_label(heap, id).text) &&
              object_values_each(heap, id, options->top, add_value, &viewer, error) &&
              references_each(heap, id, add_target, &viewer, error) && add_referrers(&viewer);
    return table_finish(viewer.table, ok, error);
}
