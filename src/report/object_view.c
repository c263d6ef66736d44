#include "report/object_view.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/backlinks.h"
#include "analysis/references.h"
#include "base/array.h"
#include "base/console.h"
#include "base/text.h"
#include "report/object_values.h"
#include "report/path_report.h"
#include "report/plain_names.h"

enum { WIDEST_NAME = 56, WIDEST_TEXT = 48 };

static const struct root any_stack_word = {.kind = ROOT_STACK, .is_conservative = true};

/* References that share a row. */
struct link {
    const struct root *root; /* or NULL */
    uint32_t id;             /* the first object at their other end */
    int64_t slot;
    uint64_t count;
};

struct links {
    struct link *items;
    size_t count, capacity;
    uint64_t references;
};

struct viewer {
    FILE *out;
    const struct heap *heap;
    uint32_t id;
    const struct object_options *options;
    struct links targets, referrers;
    struct map places; /* of the groups in `referrers`, from 1 */
    struct error *error;
};

static bool add_link(struct links *links, struct link link, struct error *error)
{
    if (!array_reserve(&links->items, &links->capacity, links->count + 1, error))
        return false;
    links->items[links->count++] = link;
    return true;
}

static bool add_target(void *context, const struct ref *ref)
{
    struct viewer *viewer = context;
    return viewer->targets.references++ >= viewer->options->top ||
           add_link(&viewer->targets,
                    (struct link){.id = ref->to_id, .slot = ref->slot, .count = 1}, viewer->error);
}

static bool add_referrer(struct viewer *viewer, struct link link, const void *key, size_t key_size)
{
    struct links *links = &viewer->referrers;
    int64_t alone = 0, *place = &alone;
    if (viewer->options->top != SIZE_MAX)
        place = map_insert(&viewer->places, key, key_size, viewer->error);
    if (!place || (*place == 0 && !add_link(links, link, viewer->error)))
        return false;
    *place = *place ? *place : (int64_t)links->count;
    links->items[*place - 1].count++;
    links->references++;
    return true;
}

static int compare_referrers(const void *left, const void *right)
{
    const struct link *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    if (a->id != b->id)
        return a->id < b->id ? -1 : 1;
    return (a->slot > b->slot) - (a->slot < b->slot);
}

/* Roots come first, then the commonest. */
static bool find_referrers(struct viewer *viewer)
{
    const struct heap *heap = viewer->heap;
    for (const struct root *root = heap->roots; root < heap->roots + heap->root_count; root++) {
        if (root->object_id != viewer->id)
            continue;
        /* Hundreds of threads may have a word for one object; those share a row. */
        struct label label = root_label(root->is_conservative ? &any_stack_word : root);
        if (!add_referrer(viewer, (struct link){.root = root}, label.text, strlen(label.text)))
            return false;
    }
    size_t roots = viewer->referrers.count;
    struct backlinks backlinks;
    bool ok = backlinks_open(heap, &backlinks, viewer->error);
    const struct graph *graph = &backlinks.graph;
    for (uint32_t at = ok ? graph->first_ref[viewer->id] : 0;
         ok && at < graph->first_ref[viewer->id + 1]; at++) {
        uint32_t from = graph->targets[at];
        int64_t key[] = {heap->class_ids[from],
                         heap_slot_in_any_element(heap, from, graph->slots[at])};
        ok = add_referrer(viewer, (struct link){.id = from, .slot = graph->slots[at]}, key,
                          sizeof key);
    }
    backlinks_close(&backlinks);
    if (viewer->referrers.count > roots)
        qsort(viewer->referrers.items + roots, viewer->referrers.count - roots, sizeof(struct link),
              compare_referrers);
    return ok;
}

static struct label field_cell(const struct viewer *viewer, const struct link *link,
                               uint32_t from_id)
{
    bool is_many_words = link->root && link->root->is_conservative && link->count > 1;
    struct label name = link->root
                            ? root_label(is_many_words ? &any_stack_word : link->root)
                            : heap_field_label(viewer->heap, from_id, link->slot,
                                               link->count > 1 ? FIELD_ANY_INDEX : FIELD_EXACT);
    if (viewer->options->is_full)
        return name;
    return label_within(link->root ? brief_root(name.text) : plain_field(name.text), WIDEST_NAME);
}

/* A string's text, or a box's value, follows its class, as does a delegate's method. */
static bool class_cell(const struct viewer *viewer, uint32_t id, bool is_one, struct table *table)
{
    const struct heap *heap = viewer->heap;
    struct string_value string;
    struct value_text boxed;
    const char *method;
    if (!heap_string_of(heap, id, &string, viewer->error) ||
        !value_text_of_box(heap->reader, id, heap_class_of(heap, id), &boxed, viewer->error) ||
        !heap_method_of(heap, id, &method, viewer->error))
        return false;
    struct label class =
        viewer->options->is_full
            ? label_of("%s", heap_class_of(heap, id))
            : label_within(short_class_by_id(heap, heap->class_ids[id]), WIDEST_NAME);
    if (heap_is_statics_table(heap, id))
        class = label_of("%s (the runtime's table of statics)", class.text);
    if (string.text)
        class = label_of("%s %s", class.text, string_start(&string, WIDEST_TEXT).text);
    if (*boxed.text && is_one)
        class = label_of("%s %s", class.text, boxed.text);
    table_text(
        table,
        label_with_method(class.text, is_one ? method : NULL, viewer->options->is_full).text);
    return true;
}

static bool add_row(const struct viewer *viewer, struct table *table, const struct link *link,
                    bool is_referrer)
{
    const struct heap *heap = viewer->heap;
    uint32_t id = link->id;
    bool is_one = id && link->count == 1;
    table_integer(table, (int64_t)link->count);
    table_text(table, field_cell(viewer, link, is_referrer ? id : viewer->id).text);
    if (!object_cells(table, heap, id, viewer->error))
        return false;
    table_measured(table, is_one ? (int64_t)heap_size_of(heap, id) : UNMEASURED);
    table_measured(table, is_one && heap_is_reached(heap, id) ? (int64_t)heap_retained(heap, id)
                                                              : UNMEASURED);
    if (!id)
        table_null(table);
    return !id || class_cell(viewer, id, is_one, table);
}

static bool print_links(const struct viewer *viewer, const struct links *links, bool is_referrer)
{
    bool has_groups = is_referrer && links->references > links->count;
    const struct column columns[] = {
        {NULL, has_groups ? "Times" : NULL, COLUMN_COUNT},
        {NULL, "Field", COLUMN_NAME},
        OBJECT_COLUMNS_HEADED(has_groups ? "Such as" : "Object"),
        {NULL, "Size", COLUMN_BYTES},
        {NULL, "Retained", COLUMN_BYTES},
        {NULL, "Class", COLUMN_NAME},
    };
    if (links->count == 0) {
        fputs(is_referrer ? "\nNo object or known root refers to it.\n"
                          : "\nIt refers to nothing.\n",
              viewer->out);
        return true;
    }
    fputs(is_referrer ? "\nIt is referred to by:\n" : "\nIt refers to:\n", viewer->out);
    struct table *table = table_begin(viewer->out, FORMAT_TABLE, columns, COUNT_OF(columns));
    uint64_t left_out = links->references;
    bool ok = true;
    for (size_t i = 0; ok && i < links->count && i < viewer->options->top; i++) {
        ok = add_row(viewer, table, &links->items[i], is_referrer);
        left_out -= links->items[i].count;
    }
    if (!table_finish(table, ok, viewer->error))
        return false;
    if (left_out)
        console_line(viewer->out, "%s left out; --top 0 shows all.",
                     counted(left_out, "more reference").text);
    return true;
}

static void print_facts(const struct viewer *viewer, const struct object *object)
{
    FILE *out = viewer->out;
    const struct heap *heap = viewer->heap;
    uint32_t id = viewer->id;
    const struct class_name *class = class_catalog_name(heap->catalog, object->class_id);
    const char *space = heap_space_name(object->space), *name = heap_class_of(heap, id);
    struct label place = label_of(" at %s", object_handle(id, object).text);
    if (viewer->options->is_full)
        console_heading(out, "%s%s", name, place.text);
    else
        print_fitted(out, 0, plain_class_with(name, class_traits_of(heap, object->class_id)).text,
                     place.text, true);
    console_line(out, "  snapshot    %s", snapshot_label(heap).text);
    console_line(out, "  size        %s", units_size((int64_t)object->size).text);
    if (heap_is_reached(heap, id))
        console_line(out, "  retained    %s", units_size((int64_t)heap_retained(heap, id)).text);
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
    const struct heap *heap = viewer->heap;
    struct object object;
    struct string_value string;
    struct path path;
    FILE *out = viewer->out;
    if (!object_reader_get(heap->reader, viewer->id, &object, viewer->error) ||
        !path_to(heap, viewer->id, FIELD_EXACT, &path, viewer->error))
        return false;
    const char *method;
    bool ok = heap_method_of(heap, viewer->id, &method, viewer->error) &&
              heap_string_of(heap, viewer->id, &string, viewer->error);
    if (ok) {
        print_facts(viewer, &object);
        if (method)
            console_line(out, "  method      %s",
                         viewer->options->is_full ? method : plain_callee(method).text);
        if (string.text) {
            fputs("  value       \"", out);
            text_write_escaped(out, string.text, string.text_size);
            fprintf(out, "\" (%s in all)\n", counted(string.length, "character").text);
        } else if (!heap->snapshot.has_strings &&
                   strcmp(heap_class_of(heap, viewer->id), "System.String") == 0) {
            fprintf(out, "  value       not stored; %s with --strings\n",
                    strcmp(heap->snapshot.method, "dump") == 0 ? "import" : "collect");
        }
        fputs("\nIts path:\n", out);
        path_print(out, &path, 2, viewer->options->is_full);
    }
    path_free(&path);
    return ok;
}

bool object_view_print(FILE *out, const struct heap *heap, uint32_t id,
                       const struct object_options *options, struct error *error)
{
    struct viewer viewer = {.out = out, .heap = heap, .id = id, .options = options, .error = error};
    bool ok = introduce(&viewer) && object_values_print(out, heap, id, options, error) &&
              references_each(heap, id, add_target, &viewer, error) &&
              print_links(&viewer, &viewer.targets, false) && find_referrers(&viewer) &&
              print_links(&viewer, &viewer.referrers, true);
    if (ok && heap_is_only_conservative(heap, id))
        explain_conservative_roots(out);
    ok = ok && console_flush(out, error);
    free(viewer.targets.items);
    free(viewer.referrers.items);
    map_free(&viewer.places);
    return ok;
}
