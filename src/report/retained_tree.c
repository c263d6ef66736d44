#include "report/retained_tree.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/object_groups.h"
#include "base/array.h"
#include "base/console.h"
#include "report/path_report.h"
#include "report/plain_names.h"

/* A passage is an object of the framework's that only leads on: one part has nearly all its bytes,
 * and no other is worth a row. It gives up its row to that part. */
enum { NEARLY_ALL_PERCENT = 95, NEVER_WORTH_A_ROW = 128 << 10, MOST_ROWS_GIVEN_UP = 32 };
enum { WIDEST_HOLDER = 64, WIDEST_CLASS = 48 };

/* A row, and the rows under it that are yet to be printed. */
struct level {
    uint32_t id; /* the largest member */
    uint64_t count, bytes;
    struct object_groups children;
    size_t next;
};

struct printer {
    const struct heap *heap;
    const struct retained_options *options;
    struct table *table;
    struct object_owners owners;
    uint64_t min_bytes;
    uint64_t shown_bytes; /* in the first level */
    struct level levels[RETAINED_MAX_DEPTH];
    struct error *error;
};

double retained_share(const struct heap *heap, uint64_t bytes)
{
    uint64_t whole =
        heap->snapshot.has_all_roots ? heap->totals->reached_bytes : heap_retained(heap, 0);
    return whole > bytes ? 100.0 * (double)bytes / (double)whole : 100;
}

void retained_print_summary(FILE *out, const struct heap *heap)
{
    console_line(out, "%s: roots reach %s in %s.", snapshot_label(heap).text,
                 units_size((int64_t)heap->totals->reached_bytes).text,
                 counted(heap->totals->reached_count, "object").text);
    if (heap->totals->conservative_count)
        console_line(out, "Of that, %s in %s hangs only on stack words that may be stale.",
                     units_size((int64_t)heap->totals->conservative_bytes).text,
                     counted(heap->totals->conservative_count, "object").text);
    if (heap->totals->unreached_count)
        console_line(out, "Another %s in %s is %s.",
                     units_size((int64_t)heap->totals->unreached_bytes).text,
                     counted(heap->totals->unreached_count, "object").text,
                     unreached_label(&heap->snapshot));
}

static struct label owner_label(const struct printer *printer, uint32_t owner_id)
{
    const char *owner = map_key(&printer->owners.labels, owner_id);
    return printer->options->is_full ? label_of("%s", owner)
                                     : label_within(brief_root(owner), WIDEST_HOLDER);
}

static struct label owner_of_row(const struct printer *printer, uint32_t id)
{
    const struct heap *heap = printer->heap;
    uint32_t parent = heap->paths.parents[id];
    bool is_itself = !parent || !heap_is_reached(heap, id) ||
                     object_is_singleton(heap, parent, heap->paths.via[id], id);
    return label_of("%s%s",
                    is_itself                   ? ""
                    : heap->tree.dominators[id] ? "under "
                                                : "shared, under ",
                    owner_label(printer, object_owner(&printer->owners, id)).text);
}

struct label retained_field(const struct heap *heap, const struct object_group *group,
                            uint32_t above_id, bool is_full)
{
    uint32_t id = group->largest_id;
    if (object_is_singleton(heap, heap->paths.parents[id], heap->paths.via[id], id) && !is_full)
        return (struct label){"(singleton)"};
    if (!group->is_direct)
        return (struct label){"(by several ways)"};
    struct label field = heap_field_label(heap, heap->paths.parents[id], heap->paths.via[id],
                                          group->count > 1 ? FIELD_ANY_INDEX : FIELD_EXACT);
    if (!is_full)
        field = group->is_item ? plain_item(heap_class_of(heap, above_id), field.text)
                               : plain_field(field.text);
    return *field.text ? field : (struct label){"-"};
}

static struct label field_of_row(const struct printer *printer, const struct object_group *group,
                                 uint32_t above_id)
{
    return retained_field(printer->heap, group, above_id, printer->options->is_full);
}

static bool open_level(struct printer *printer, const struct object_group *group,
                       struct level *level)
{
    *level = (struct level){.id = group->largest_id, .bytes = group->retained_bytes};
    return object_groups_under(printer->heap, group, !printer->options->is_full, &level->children,
                               &level->count, printer->error);
}

static bool is_only_a_passage(const struct printer *printer, const struct level *level,
                              uint64_t row_bytes)
{
    const struct heap *heap = printer->heap;
    const struct object_group *parts = level->children.items;
    enum class_kind kind = class_traits_of(heap, heap->class_ids[level->id]).kind;
    if (printer->options->is_full || level->count != 1 || level->children.count == 0 ||
        (kind != CLASS_PLUMBING && kind != CLASS_FRAMEWORK))
        return false;
    uint64_t second = level->children.count > 1 ? parts[1].retained_bytes : 0;
    return parts->count == 1 && (parts->is_direct || level == printer->levels) &&
           parts->retained_bytes * 100 >= row_bytes * NEARLY_ALL_PERCENT &&
           (second < printer->min_bytes || second < NEVER_WORTH_A_ROW);
}

/* Goes down through passages, and gives the fields on the way: ".a.b", or ".a ... .z". */
static bool skip_passages(struct printer *printer, struct level *level, struct label *fields)
{
    struct label first = {""}, last = {""};
    uint64_t row_bytes = level->bytes;
    int skipped = 0;
    for (; skipped < MOST_ROWS_GIVEN_UP && is_only_a_passage(printer, level, row_bytes);
         skipped++) {
        struct object_groups children = level->children;
        last = label_of(".%s", field_of_row(printer, &children.items[0], level->id).text);
        first = skipped ? first : last;
        bool ok = open_level(printer, &children.items[0], level);
        object_groups_free(&children);
        if (!ok)
            return false;
    }
    *fields =
        label_of("%s%s%s", skipped > 1 ? first.text : "", skipped > 2 ? " ... " : "", last.text);
    return true;
}

static bool add_cells(struct printer *printer, uint32_t depth, uint64_t bytes, int64_t count,
                      const char *held_by, uint32_t id)
{
    const struct heap *heap = printer->heap;
    struct table *table = printer->table;
    struct label class = {""}, holder = label_of("%s", held_by);
    if (id)
        class = printer->options->is_full
                    ? label_of("%s", heap_class_of(heap, id))
                    : label_within(short_class_by_id(heap, heap->class_ids[id]), WIDEST_CLASS);
    if (!printer->options->is_full)
        holder = label_within(holder, WIDEST_HOLDER);
    table_integer(table, (int64_t)bytes);
    table_real(table, retained_share(heap, bytes));
    table_measured(table, count);
    table_text(table, label_of("%*s%s", 2 * (int)depth, "", holder.text).text);
    table_text(table, class.text);
    return object_cells(table, heap, id, printer->error);
}

/* A row of the first level is never given up as a passage if it was asked for, or if a root refers
 * to it. */
static bool add_row(struct printer *printer, const struct object_group *group, uint32_t depth,
                    bool was_asked_for)
{
    struct level *level = &printer->levels[depth];
    struct label fields = {""};
    bool stays = depth == 0 && (was_asked_for || group->is_direct);
    if (!open_level(printer, group, level) || (!stays && !skip_passages(printer, level, &fields)))
        return false;
    if (depth == 0 && !object_owners_find(&printer->owners, level->id, printer->error))
        return false;
    struct label held_by =
        depth == 0 ? owner_of_row(printer, level->id)
                   : label_of("%s%s", field_of_row(printer, group, level[-1].id).text, fields.text);
    if (depth == 0)
        printer->shown_bytes += level->bytes;
    return add_cells(printer, depth, level->bytes, (int64_t)level->count, held_by.text, level->id);
}

static bool add_smaller_rows(struct printer *printer, uint32_t depth)
{
    const struct level *level = &printer->levels[depth];
    uint64_t bytes = 0;
    for (size_t i = level->next; i < level->children.count; i++)
        bytes += level->children.items[i].retained_bytes;
    size_t count = level->children.count - level->next;
    return count == 0 || bytes < printer->min_bytes ||
           add_cells(printer, depth + 1, bytes, UNMEASURED,
                     label_of("(%s)", counted(count, "smaller row").text).text, 0);
}

static bool add_subtree(struct printer *printer, const struct object_group *group,
                        bool was_asked_for)
{
    bool ok = add_row(printer, group, 0, was_asked_for);
    for (uint32_t open = 1; open > 0;) {
        struct level *level = &printer->levels[open - 1];
        bool is_inner = ok && open < printer->options->depth;
        if (is_inner && level->next < level->children.count &&
            level->next < printer->options->children &&
            level->children.items[level->next].retained_bytes >= printer->min_bytes) {
            ok = add_row(printer, &level->children.items[level->next++], open++, false);
            continue;
        }
        if (is_inner)
            ok = add_smaller_rows(printer, open - 1);
        object_groups_free(&level->children);
        open--;
    }
    return ok;
}

/* Moves the groups that get a row to the front, those that a root reaches first. */
static size_t choose_rows(const struct printer *printer, struct object_groups *groups)
{
    size_t top = printer->options->top, chosen = 0;
    for (int wants_reached = 1; wants_reached >= 0; wants_reached--) {
        size_t room = chosen && top > RETAINED_UNREACHED_ROWS && top != SIZE_MAX
                          ? RETAINED_UNREACHED_ROWS
                          : top;
        for (size_t i = chosen; room > 0 && i < groups->count; i++) {
            struct object_group group = groups->items[i];
            if (heap_is_reached(printer->heap, group.largest_id) != wants_reached)
                continue;
            memmove(&groups->items[chosen + 1], &groups->items[chosen],
                    (i - chosen) * sizeof group);
            groups->items[chosen++] = group;
            room--;
        }
    }
    return chosen;
}

static bool groups_of_starts(const struct printer *printer, const struct ranking *starts,
                             struct object_groups *groups)
{
    if (!array_reserve(&groups->items, &groups->capacity, starts[0].count + starts[1].count,
                       printer->error))
        return false;
    for (size_t part = 0; part < 2; part++) {
        for (size_t i = 0; i < starts[part].count; i++) {
            const struct ranked *start = &starts[part].items[i];
            struct object_group *group = &groups->items[groups->count++];
            *group = (struct object_group){.largest_id = start->id,
                                           .retained_bytes = start->weight,
                                           .is_direct = !printer->heap->paths.parents[start->id],
                                           .count = 1};
            if (!id_list_add(&group->parents, start->id, printer->error))
                return false;
        }
    }
    return true;
}

static bool print_rows(FILE *out, struct printer *printer, const struct object_groups *groups,
                       size_t count, bool was_asked_for)
{
    static const struct column columns[] = {
        {NULL, "Retained", COLUMN_BYTES}, {NULL, "Share", COLUMN_PERCENT},
        {NULL, "Objects", COLUMN_COUNT},  {NULL, "Held by", COLUMN_NAME},
        {NULL, "Class", COLUMN_NAME},     OBJECT_COLUMNS_HEADED("Largest"),
    };
    const struct heap *heap = printer->heap;
    const struct object_group *first = groups->items;
    if (count && !object_owners_find(&printer->owners, first->largest_id, printer->error))
        return false;
    if (count && first->is_direct && heap_is_reached(heap, first->largest_id))
        print_fitted(out, 0, owner_of_row(printer, first->largest_id).text,
                     label_of(" keeps %s", units_size((int64_t)first->retained_bytes).text).text,
                     true);
    retained_print_summary(out, heap);
    if (count == 0)
        return true;
    putc('\n', out);
    for (size_t i = 0; i < count; i++)
        printer->min_bytes += groups->items[i].retained_bytes / RETAINED_SMALLEST_SHARE;
    printer->table = table_begin(out, FORMAT_TABLE, columns, COUNT_OF(columns));
    bool ok = true;
    for (size_t i = 0; ok && i < count && !table_has_failed(printer->table); i++)
        ok = add_subtree(printer, &groups->items[i], was_asked_for);
    if (!table_finish(printer->table, ok, printer->error))
        return false;
    putc('\n', out);
    if (printer->options->depth > 1)
        console_line(out,
                     "A row includes those under it; the rest is its own size and small parts.");
    return true;
}

static bool print_remainder(FILE *out, const struct printer *printer,
                            const struct object_groups *groups, size_t shown)
{
    uint64_t *bytes = memory_array(printer->owners.labels.count, sizeof *bytes), total = 0;
    if (!bytes)
        return error_no_memory(printer->error);
    uint32_t largest = object_owner(&printer->owners, groups->items[shown].largest_id);
    for (size_t i = 0; i < groups->count; i++) {
        uint32_t owner = object_owner(&printer->owners, groups->items[i].largest_id);
        total += groups->items[i].retained_bytes;
        bytes[owner] += i < shown ? 0 : groups->items[i].retained_bytes;
        largest = bytes[owner] > bytes[largest] ? owner : largest;
    }
    console_line(out, "Not shown: %s in %s; %s of that is under %s.",
                 units_size((int64_t)(total - printer->shown_bytes)).text,
                 counted(groups->count - shown, "smaller row").text,
                 units_size((int64_t)bytes[largest]).text, owner_label(printer, largest).text);
    free(bytes);
    return true;
}

static bool print_tree(FILE *out, struct printer *printer, const struct ranking *starts,
                       struct object_groups *groups)
{
    if (!object_owners_begin(printer->heap, &printer->owners, printer->error))
        return false;
    if (!starts) {
        if (!object_groups_at_top(printer->heap, &printer->owners, groups, printer->error))
            return false;
        size_t shown = choose_rows(printer, groups);
        return print_rows(out, printer, groups, shown, false) &&
               (shown == groups->count || print_remainder(out, printer, groups, shown));
    }
    if (!groups_of_starts(printer, starts, groups) ||
        !print_rows(out, printer, groups, groups->count, true))
        return false;
    if (groups->count > 1)
        console_line(out, "Where one of these objects retains another, their rows overlap.");
    size_t left_out = starts[0].offered + starts[1].offered - groups->count;
    if (left_out)
        console_line(out, "Not shown: %s; --by class adds them all up.",
                     counted(left_out, "more object").text);
    return true;
}

bool retained_tree_print(FILE *out, const struct heap *heap, const struct retained_options *options,
                         const struct ranking *starts, struct error *error)
{
    struct printer printer = {.heap = heap, .options = options, .error = error};
    struct object_groups groups = {0};
    bool ok = print_tree(out, &printer, starts, &groups) && console_flush(out, error);
    object_groups_free(&groups);
    object_owners_free(&printer.owners);
    return ok;
}
