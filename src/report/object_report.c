#include "report/object_report.h"

#include "analysis/backlinks.h"
#include "base/array.h"
#include "base/console.h"
#include "base/text.h"
#include "report/path_report.h"

static const struct column columns[] = {
    {"relation", NULL, COLUMN_TEXT},
    {"field", "Field", COLUMN_NAME},
    OBJECT_COLUMNS,
    {"size", "Size", COLUMN_BYTES},
    {"retained_bytes", "Retained", COLUMN_BYTES},
    {"class", "Class", COLUMN_NAME},
    {"holder", NULL, COLUMN_TEXT},
    {"value", NULL, COLUMN_TEXT},
};

struct viewer {
    FILE *out;
    const struct heap *heap;
    uint32_t id;
    bool is_for_people;
    size_t top;
    struct table *table; /* for people, each direction has its own */
    uint64_t count;      /* of the direction at hand */
    struct error *error;
};

static bool add_row(struct viewer *viewer, const char *relation, const char *field, uint32_t id,
                    const char *holder)
{
    const struct heap *heap = viewer->heap;
    struct table *table = viewer->table;
    struct string_value string = {0};
    table_text(table, relation);
    table_text(table, *field ? field : NULL);
    if (!object_cells(table, heap, id, viewer->error) ||
        (id && !heap_string_of(heap, id, &string, viewer->error)))
        return false;
    table_measured(table, id ? (int64_t)heap->sizes[id] : UNMEASURED);
    table_measured(table,
                   id && heap_is_reached(heap, id) ? (int64_t)heap->tree.retained[id] : UNMEASURED);
    table_text(table, id ? heap_class_of(heap, id) : NULL);
    table_text(table, holder);
    if (string.text)
        table_text_sized(table, string.text, string.text_size);
    else
        table_null(table);
    return true;
}

/* Counts one more row of the direction, and says whether to print it. */
static bool admit(struct viewer *viewer, const char *title)
{
    if (viewer->count == 0 && viewer->is_for_people) {
        putc('\n', viewer->out);
        console_line(viewer->out, "%s", title);
        viewer->table = table_begin(viewer->out, FORMAT_TABLE, columns, COUNT_OF(columns));
    }
    return viewer->count++ < viewer->top;
}

static bool end_direction(struct viewer *viewer, bool ok, const char *when_empty)
{
    uint64_t count = viewer->count;
    viewer->count = 0;
    if (!viewer->is_for_people)
        return ok;
    if (count > 0)
        ok = table_finish(viewer->table, ok, viewer->error);
    if (ok && count == 0)
        fprintf(viewer->out, "\n%s\n", when_empty);
    if (ok && count > viewer->top)
        console_line(viewer->out, "%s left out; --top 0 shows all.",
                     counted(count - viewer->top, "more reference").text);
    return ok;
}

static bool add_targets(struct viewer *viewer)
{
    const struct heap *heap = viewer->heap;
    for (size_t index = object_reader_ref_chunk_of(heap->reader, viewer->id);; index++) {
        struct ref_chunk chunk;
        if (!object_reader_refs(heap->reader, index, &chunk, viewer->error))
            return false;
        for (uint32_t i = 0; i < chunk.count; i++) {
            const struct ref *ref = &chunk.refs[i];
            if (ref->from_id == viewer->id && admit(viewer, "It refers to:") &&
                !add_row(viewer, "refers to",
                         heap_field_label(heap, viewer->id, ref->slot, FIELD_EXACT).text,
                         ref->to_id, NULL))
                return false;
        }
        if (chunk.count == 0 || chunk.refs[chunk.count - 1].from_id > viewer->id)
            return true;
    }
}

static bool add_referrers(struct viewer *viewer)
{
    static const char title[] = "It is referred to by:";
    const struct heap *heap = viewer->heap;
    for (const struct root *root = heap->roots; root < heap->roots + heap->root_count; root++)
        if (root->object_id == viewer->id && admit(viewer, title) &&
            !add_row(viewer, "root", viewer->is_for_people ? root_label(root).text : "", 0,
                     root_label(root).text))
            return false;
    struct backlinks backlinks;
    bool ok = backlinks_open(heap, &backlinks, viewer->error);
    const struct graph *graph = &backlinks.graph;
    for (uint32_t at = ok ? graph->first_ref[viewer->id] : 0;
         ok && at < graph->first_ref[viewer->id + 1]; at++) {
        uint32_t from = graph->targets[at];
        if (admit(viewer, title))
            ok = add_row(viewer, "referred to by",
                         heap_field_label(heap, from, graph->slots[at], FIELD_EXACT).text, from,
                         NULL);
    }
    backlinks_close(&backlinks);
    return ok;
}

static void print_facts(FILE *out, const struct heap *heap, uint32_t id,
                        const struct object *object)
{
    const struct class_name *class = class_catalog_name(heap->catalog, object->class_id);
    const char *space = heap_space_name(object->space);
    console_heading(out, "%s at %s", heap_class_of(heap, id), object_handle(id, object).text);
    console_line(out, "  size        %s", units_size((int64_t)object->size).text);
    if (heap_is_reached(heap, id))
        console_line(out, "  retained    %s", units_size((int64_t)heap->tree.retained[id]).text);
    if (object->generation != GENERATION_UNKNOWN)
        console_line(out, "  generation  %d", object->generation);
    if (space)
        console_line(out, "  space       %s", space);
    if (class && class->module)
        console_line(out, "  module      %s", class->module);
    if (class && class->load_context)
        console_line(out, "  context     %s", class->load_context);
    console_line(out, "  object_id   %u", id);
}

static bool introduce(const struct viewer *viewer)
{
    struct object object;
    struct string_value string;
    struct path path;
    FILE *out = viewer->out;
    if (!object_reader_get(viewer->heap->reader, viewer->id, &object, viewer->error) ||
        !heap_string_of(viewer->heap, viewer->id, &string, viewer->error) ||
        !path_to(viewer->heap, viewer->id, FIELD_EXACT, &path, viewer->error))
        return false;
    print_facts(out, viewer->heap, viewer->id, &object);
    if (string.text) {
        fputs("  value       \"", out);
        text_write_escaped(out, string.text, string.text_size);
        fprintf(out, "\" (%s in all)\n", counted(string.length, "character").text);
    }
    fputs("\nIts path:\n", out);
    path_print(out, &path, 2, false);
    path_free(&path);
    return true;
}

bool object_print(FILE *out, const struct heap *heap, uint32_t id, enum table_format format,
                  size_t top, struct error *error)
{
    struct viewer viewer = {.out = out,
                            .heap = heap,
                            .id = id,
                            .is_for_people = format == FORMAT_TABLE,
                            .top = top,
                            .error = error};
    if (!viewer.is_for_people)
        viewer.table = table_begin(out, format, columns, COUNT_OF(columns));
    bool ok = viewer.is_for_people
                  ? introduce(&viewer)
                  : add_row(&viewer, "self", "", id, heap_holder_label(heap, id).text);
    ok = ok && end_direction(&viewer, add_targets(&viewer), "It refers to nothing.") &&
         end_direction(&viewer, add_referrers(&viewer), "No object or known root refers to it.");
    return viewer.is_for_people ? ok && console_flush(out, error)
                                : table_finish(viewer.table, ok, error);
}
