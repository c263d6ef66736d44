#include "report/retained_report.h"

#include <stdlib.h>

#include "analysis/class_tree.h"
#include "analysis/ranking.h"
#include "base/array.h"
#include "base/console.h"
#include "report/path_report.h"
#include "report/plain_names.h"
#include "report/retained_tree.h"

enum { WIDEST_CLASS = 90 };

/* The children of one row that are yet to be printed. */
struct level {
    struct ranking ranking;
    size_t next;
};

struct printer {
    const struct heap *heap;
    const struct retained_options *options;
    struct table *table;
    struct map holders;
    uint32_t *holder_ids;
    struct error *error;
};

static bool add_object_row(struct printer *printer, uint32_t id, uint32_t depth)
{
    const struct heap *heap = printer->heap;
    struct table *table = printer->table;
    uint32_t parent = heap->paths.parents[id], dominator = heap->tree.dominators[id];
    const char *holder = map_key(&printer->holders, printer->holder_ids[id]);
    struct label field = {""};
    if (parent && parent == dominator)
        field = heap_field_label(heap, parent, heap->paths.via[id], FIELD_EXACT);
    table_integer(table, depth);
    table_integer(table, (int64_t)heap_retained(heap, id));
    table_integer(table, (int64_t)heap_size_of(heap, id));
    if (!object_cells(table, heap, id, printer->error))
        return false;
    table_measured(table, dominator ? (int64_t)dominator : UNMEASURED);
    table_text(table, holder);
    table_text(table, *field.text ? field.text : NULL);
    table_text(table, heap_class_of(heap, id));
    return true;
}

static bool rank_children(struct printer *printer, uint32_t id, struct level *level)
{
    const struct dominator_tree *tree = &printer->heap->tree;
    *level = (struct level){.ranking.top = printer->options->children};
    for (uint32_t at = tree->first_child[id]; at < tree->first_child[id + 1]; at++) {
        uint32_t child = tree->children[at];
        if (!ranking_offer(&level->ranking, child, tree_retained(tree, child), printer->error))
            return false;
    }
    ranking_settle(&level->ranking);
    return true;
}

static bool add_subtree(struct printer *printer, uint32_t id)
{
    struct level levels[RETAINED_MAX_DEPTH];
    for (uint32_t depth = 0;;) {
        bool ok = add_object_row(printer, id, depth);
        if (ok && depth + 1 < printer->options->depth)
            ok = rank_children(printer, id, &levels[depth++]);
        while (depth > 0 && (!ok || levels[depth - 1].next >= levels[depth - 1].ranking.count))
            free(levels[--depth].ranking.items);
        if (depth == 0)
            return ok;
        id = levels[depth - 1].ranking.items[levels[depth - 1].next++].id;
    }
}

/* In a table an object counts in the row of its dominator if that is of its class, as in a linked
 * list. A row of its own would repeat the rest of the list. */
static bool joins_row_above(const struct printer *printer, uint32_t id)
{
    const struct heap *heap = printer->heap;
    uint32_t dominator = heap->tree.dominators[id];
    return printer->options->format == FORMAT_TABLE && dominator &&
           heap->class_ids[dominator] == heap->class_ids[id];
}

/* `rankings` are for the reached and for the unreached. */
static bool rank_first_level(const struct printer *printer, struct ranking *rankings)
{
    const struct heap *heap = printer->heap;
    const struct retained_options *options = printer->options;
    if (options->start_id)
        return ranking_offer(&rankings[0], options->start_id,
                             heap_retained(heap, options->start_id), printer->error);
    uint64_t count, *matches = options->class_glob ? bits_new(heap->object_count) : NULL;
    bool ok = !options->class_glob || (matches ? paths_select_class(heap, options->class_glob,
                                                                    matches, &count, printer->error)
                                               : error_no_memory(printer->error));
    for (uint32_t id = 1; ok && id <= heap->object_count; id++) {
        bool is_reached = heap_is_reached(heap, id);
        if ((matches ? bits_get(matches, id) : heap->tree.dominators[id] == 0) &&
            heap_may_be_held(heap, id) && !joins_row_above(printer, id))
            ok = ranking_offer(&rankings[!is_reached], id, heap_retained(heap, id), printer->error);
    }
    free(matches);
    return ok;
}

static void settle_first_level(const struct retained_options *options, struct ranking *rankings)
{
    ranking_settle(&rankings[0]);
    if (options->format != FORMAT_TABLE)
        rankings[1].top -= rankings[0].count;
    else if (rankings[0].count && options->top > RETAINED_UNREACHED_ROWS &&
             options->top != SIZE_MAX)
        rankings[1].top = RETAINED_UNREACHED_ROWS;
    ranking_settle(&rankings[1]);
}

static bool print_object_rows(FILE *out, struct printer *printer, const struct ranking *rankings)
{
    static const struct column columns[] = {
        {"depth", NULL, COLUMN_INTEGER},        {"retained_bytes", NULL, COLUMN_BYTES},
        {"size", NULL, COLUMN_BYTES},           OBJECT_COLUMNS,
        {"dominator_id", NULL, COLUMN_INTEGER}, {"holder", NULL, COLUMN_TEXT},
        {"field", NULL, COLUMN_TEXT},           {"class", NULL, COLUMN_TEXT},
    };
    if (!heap_number_holders(printer->heap, &printer->holders, &printer->holder_ids,
                             printer->error))
        return false;
    printer->table = table_begin(out, printer->options->format, columns, COUNT_OF(columns));
    bool ok = true;
    for (size_t part = 0; part < 2; part++)
        for (size_t i = 0; ok && i < rankings[part].count && !table_has_failed(printer->table); i++)
            ok = add_subtree(printer, rankings[part].items[i].id);
    return table_finish(printer->table, ok, printer->error);
}

static bool no_instance(const struct heap *heap, const struct class_glob *glob, struct error *error)
{
    return error_set(error, "snapshot %lld has no live object of a class that matches '%s'; %s",
                     (long long)heap->snapshot.snapshot_id, glob->typed, glob->advice);
}

bool retained_print_objects(FILE *out, const struct heap *heap,
                            const struct retained_options *options, struct error *error)
{
    struct printer printer = {.heap = heap, .options = options, .error = error};
    struct ranking rankings[2] = {{.top = options->top}, {.top = options->top}};
    warn_if_sampled(&heap->snapshot);
    bool is_for_people = options->format == FORMAT_TABLE;
    if (is_for_people && !options->class_glob && !options->start_id)
        return retained_tree_print(out, heap, options, NULL, error);
    bool ok = rank_first_level(&printer, rankings);
    if (ok && options->class_glob && rankings[0].count + rankings[1].count == 0)
        ok = no_instance(heap, options->class_glob, error);
    settle_first_level(options, rankings);
    ok = ok && (is_for_people ? retained_tree_print(out, heap, options, rankings, error)
                              : print_object_rows(out, &printer, rankings));
    free(rankings[0].items);
    free(rankings[1].items);
    free(printer.holder_ids);
    map_free(&printer.holders);
    return ok;
}

static bool print_class_rows(FILE *out, const struct heap *heap, const struct class_tree *tree,
                             const struct retained_options *options, struct error *error)
{
    static const struct column columns[] = {
        {"depth", NULL, COLUMN_INTEGER},     {"retained_bytes", "Retained", COLUMN_BYTES},
        {NULL, "Share", COLUMN_PERCENT},     {"count", "Objects", COLUMN_COUNT},
        {"bytes", "Own size", COLUMN_BYTES}, {NULL, "Class", COLUMN_NAME},
        {"class", NULL, COLUMN_TEXT},
    };
    enum table_format format = options->format;
    if (format == FORMAT_TABLE) {
        retained_print_summary(out, heap);
        if (tree->count == 0)
            return console_flush(out, error);
        console_line(out, "Classes hold each other, so rows of the first level overlap.");
        putc('\n', out);
    }
    struct table *table = table_begin(out, format, columns, COUNT_OF(columns));
    for (const struct class_node *node = tree->nodes; node && node < tree->nodes + tree->count;
         node++) {
        struct label name =
            options->is_full ? label_of("%s", node->name)
                             : label_within(short_class_by_id(heap, node->class_id), WIDEST_CLASS);
        struct label line = label_of("%*s%s", 2 * (int)node->depth, "", name.text);
        table_integer(table, node->depth);
        table_integer(table, (int64_t)node->retained_bytes);
        table_real(table, retained_share(heap, node->retained_bytes));
        table_integer(table, (int64_t)node->count);
        table_integer(table, (int64_t)node->own_bytes);
        table_text(table, line.text);
        table_text(table, node->name);
    }
    if (!table_end(table, error))
        return false;
    if (format == FORMAT_TABLE && tree->left_out)
        fprintf(out, "\nNot shown: %s smaller class%s; --top 0 shows all.\n",
                units_count((int64_t)tree->left_out).text, tree->left_out == 1 ? "" : "es");
    return console_flush(out, error);
}

bool retained_print_classes(FILE *out, const struct heap *heap,
                            const struct retained_options *options, struct error *error)
{
    bool is_pruned = options->format == FORMAT_TABLE && !options->class_glob;
    struct class_tree_limits limits = {
        .depth = options->depth,
        .children = options->children,
        .min_bytes = is_pruned ? heap->totals->reached_bytes / RETAINED_SMALLEST_SHARE : 0,
    };
    struct class_tree tree;
    warn_if_sampled(&heap->snapshot);
    if (!class_tree_by_class(heap, options->class_glob, options->top, &limits, &tree, error))
        return false;
    bool ok = tree.count == 0 && options->class_glob
                  ? no_instance(heap, options->class_glob, error)
                  : print_class_rows(out, heap, &tree, options, error);
    class_tree_free(&tree);
    return ok;
}
