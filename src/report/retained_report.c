#include "report/retained_report.h"

#include <stdlib.h>

#include "analysis/class_tree.h"
#include "analysis/ranking.h"
#include "base/array.h"
#include "base/console.h"
#include "report/path_report.h"

/* People see what lies under a row only if it is at least this part of the rows' total. */
enum { SMALLEST_SHARE = 100, UNREACHED_ROWS = 3 };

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
    uint64_t min_bytes;
    struct error *error;
};

static double share_of(const struct heap *heap, uint64_t bytes)
{
    uint64_t whole = heap->snapshot.has_all_roots ? heap->reached_bytes : heap->tree.retained[0];
    return whole > bytes ? 100.0 * (double)bytes / (double)whole : 100;
}

static void print_summary(FILE *out, const struct heap *heap)
{
    console_line(out, "Snapshot %lld: roots reach %s in %s.", (long long)heap->snapshot.snapshot_id,
                 units_size((int64_t)heap->reached_bytes).text,
                 counted(heap->reached_count, "object").text);
    if (heap->unreached_count)
        console_line(
            out, "Another %s in %s is %s.", units_size((int64_t)heap->unreached_bytes).text,
            counted(heap->unreached_count, "object").text, unreached_label(&heap->snapshot));
}

/* Is it held by a root itself, rather than being where the paths from several roots meet? */
static bool is_held_directly(const struct heap *heap, uint32_t id)
{
    return heap->paths.parents[id] == 0;
}

static bool add_object_row(struct printer *printer, uint32_t id, uint32_t depth)
{
    const struct heap *heap = printer->heap;
    struct table *table = printer->table;
    uint32_t parent = heap->paths.parents[id], dominator = heap->tree.dominators[id];
    const char *holder = map_key(&printer->holders, printer->holder_ids[id]);
    struct label field = {""}, line;
    if (parent && parent == dominator)
        field = heap_field_label(heap, parent, heap->paths.via[id], FIELD_EXACT);
    if (depth > 0)
        snprintf(line.text, sizeof line.text, "%*s%.800s", 2 * (int)depth, "",
                 *field.text           ? field.text
                 : parent == dominator ? "-"
                                       : "(by several ways)");
    else
        snprintf(line.text, sizeof line.text, "%s%s",
                 is_held_directly(heap, id) || !heap_is_reached(heap, id) ? ""
                 : dominator                                              ? "under "
                                                                          : "shared, under ",
                 holder);
    table_integer(table, depth);
    table_integer(table, (int64_t)heap->tree.retained[id]);
    table_real(table, share_of(heap, heap->tree.retained[id]));
    table_integer(table, (int64_t)heap->sizes[id]);
    if (!object_cells(table, heap, id, printer->error))
        return false;
    table_measured(table, dominator ? (int64_t)dominator : UNMEASURED);
    table_text(table, line.text);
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
        if (tree->retained[child] >= printer->min_bytes &&
            !ranking_offer(&level->ranking, child, tree->retained[child], printer->error))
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

/* `rankings` are for the reached and for the unreached. */
static bool rank_first_level(const struct printer *printer, struct ranking *rankings)
{
    const struct heap *heap = printer->heap;
    const struct retained_options *options = printer->options;
    if (options->start_id)
        return ranking_offer(&rankings[0], options->start_id,
                             heap->tree.retained[options->start_id], printer->error);
    uint64_t count, *matches = options->class_glob ? bits_new(heap->object_count) : NULL;
    bool ok = !options->class_glob || (matches ? paths_select_class(heap, options->class_glob,
                                                                    matches, &count, printer->error)
                                               : error_no_memory(printer->error));
    for (uint32_t id = 1; ok && id <= heap->object_count; id++) {
        bool is_reached = heap_is_reached(heap, id);
        if ((matches ? bits_get(matches, id) : heap->tree.dominators[id] == 0) &&
            (is_reached || !(heap->snapshot.has_all_roots || bits_get(heap->frozen, id))))
            ok = ranking_offer(&rankings[!is_reached], id, heap->tree.retained[id], printer->error);
    }
    free(matches);
    return ok;
}

static void print_headline(FILE *out, const struct printer *printer, const struct ranking *reached)
{
    const struct heap *heap = printer->heap;
    uint32_t id = reached->count ? reached->items[0].id : 0;
    if (id && is_held_directly(heap, id) && heap_is_reached(heap, id))
        console_heading(out, "%s keeps %s", heap_holder_label(heap, id).text,
                        units_size((int64_t)heap->tree.retained[id]).text);
    print_summary(out, heap);
    putc('\n', out);
}

/* A million objects that two collections share are each too small for a row. */
static bool print_remainder(FILE *out, const struct printer *printer, const struct ranking *shown)
{
    const struct heap *heap = printer->heap;
    uint64_t *bytes = memory_array(printer->holders.count, sizeof *bytes), total = 0;
    if (!bytes)
        return error_no_memory(printer->error);
    for (uint32_t at = 0; at < heap->tree.first_child[1]; at++) {
        uint32_t id = heap->tree.children[at];
        bytes[printer->holder_ids[id]] += heap_is_reached(heap, id) ? heap->tree.retained[id] : 0;
    }
    for (size_t i = 0; i < shown->count; i++)
        bytes[printer->holder_ids[shown->items[i].id]] -= shown->items[i].weight;
    size_t largest = 0;
    for (size_t holder = 0; holder < printer->holders.count; holder++) {
        total += bytes[holder];
        largest = bytes[holder] > bytes[largest] ? holder : largest;
    }
    putc('\n', out);
    console_line(out, "Not shown: %s in %s; %s of that is under %s.",
                 units_size((int64_t)total).text,
                 counted(shown->offered - shown->count, "smaller row").text,
                 units_size((int64_t)bytes[largest]).text,
                 (const char *)map_key(&printer->holders, largest));
    free(bytes);
    return console_flush(out, printer->error);
}

static bool print_object_rows(FILE *out, struct printer *printer, struct ranking *rankings)
{
    static const struct column columns[] = {
        {"depth", NULL, COLUMN_INTEGER},
        {"retained_bytes", "Retained", COLUMN_BYTES},
        {NULL, "Share", COLUMN_PERCENT},
        {"size", NULL, COLUMN_BYTES},
        OBJECT_COLUMNS,
        {"dominator_id", NULL, COLUMN_INTEGER},
        {NULL, "Held by", COLUMN_NAME},
        {"holder", NULL, COLUMN_TEXT},
        {"field", NULL, COLUMN_TEXT},
        {"class", "Class", COLUMN_NAME},
    };
    bool is_for_people = printer->options->format == FORMAT_TABLE;
    ranking_settle(&rankings[0]);
    if (!is_for_people)
        rankings[1].top -= rankings[0].count;
    else if (rankings[0].count && rankings[1].top > UNREACHED_ROWS && rankings[1].top != SIZE_MAX)
        rankings[1].top = UNREACHED_ROWS;
    ranking_settle(&rankings[1]);
    for (size_t part = 0; is_for_people && part < 2; part++)
        for (size_t i = 0; i < rankings[part].count; i++)
            printer->min_bytes += rankings[part].items[i].weight / SMALLEST_SHARE;
    if (is_for_people)
        print_headline(out, printer, &rankings[0]);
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
    bool ok = heap_number_holders(heap, &printer.holders, &printer.holder_ids, error) &&
              rank_first_level(&printer, rankings);
    if (ok && options->class_glob && rankings[0].count + rankings[1].count == 0)
        ok = no_instance(heap, options->class_glob, error);
    ok = ok && print_object_rows(out, &printer, rankings);
    if (ok && options->format == FORMAT_TABLE && !options->class_glob &&
        rankings[0].offered > rankings[0].count)
        ok = print_remainder(out, &printer, &rankings[0]);
    free(rankings[0].items);
    free(rankings[1].items);
    free(printer.holder_ids);
    map_free(&printer.holders);
    return ok;
}

static bool print_class_rows(FILE *out, const struct heap *heap, const struct class_tree *tree,
                             enum table_format format, struct error *error)
{
    static const struct column columns[] = {
        {"depth", NULL, COLUMN_INTEGER},     {"retained_bytes", "Retained", COLUMN_BYTES},
        {NULL, "Share", COLUMN_PERCENT},     {"count", "Objects", COLUMN_COUNT},
        {"bytes", "Own size", COLUMN_BYTES}, {NULL, "Class", COLUMN_NAME},
        {"class", NULL, COLUMN_TEXT},
    };
    if (format == FORMAT_TABLE) {
        print_summary(out, heap);
        console_line(out, "Classes hold each other, so rows of the first level overlap.");
        putc('\n', out);
    }
    struct table *table = table_begin(out, format, columns, COUNT_OF(columns));
    for (const struct class_node *node = tree->nodes; node && node < tree->nodes + tree->count;
         node++) {
        struct label line;
        snprintf(line.text, sizeof line.text, "%*s%s", 2 * (int)node->depth, "", node->name);
        table_integer(table, node->depth);
        table_integer(table, (int64_t)node->retained_bytes);
        table_real(table, share_of(heap, node->retained_bytes));
        table_integer(table, (int64_t)node->count);
        table_integer(table, (int64_t)node->own_bytes);
        table_text(table, line.text);
        table_text(table, node->name);
    }
    return table_end(table, error);
}

bool retained_print_classes(FILE *out, const struct heap *heap,
                            const struct retained_options *options, struct error *error)
{
    bool is_pruned = options->format == FORMAT_TABLE && !options->class_glob;
    struct class_tree_limits limits = {
        .depth = options->depth,
        .children = options->children,
        .min_bytes = is_pruned ? heap->reached_bytes / SMALLEST_SHARE : 0,
    };
    struct class_tree tree;
    warn_if_sampled(&heap->snapshot);
    if (!class_tree_by_class(heap, options->class_glob, options->top, &limits, &tree, error))
        return false;
    bool ok = tree.count == 0 && options->class_glob
                  ? no_instance(heap, options->class_glob, error)
                  : print_class_rows(out, heap, &tree, options->format, error);
    class_tree_free(&tree);
    return ok;
}
