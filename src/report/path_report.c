#include "report/path_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"

struct label counted(uint64_t count, const char *noun)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%s %s%s", units_count((int64_t)count).text, noun,
             count == 1 ? "" : "s");
    return label;
}

void path_groups_print(FILE *out, const struct path_groups *groups, int indent)
{
    for (size_t i = 0; i < groups->count; i++) {
        const struct path_group *group = &groups->groups[i];
        console_line(out, "%*s%s, %s", indent, "", counted(group->count, "object").text,
                     units_size((int64_t)group->bytes).text);
        path_print(out, &group->path, indent + 2, false);
        putc('\n', out);
    }
}

bool path_cells(struct table *table, const struct path *path, struct error *error)
{
    bool is_there = path && path->holder;
    char *text = is_there ? path_text(path) : NULL;
    if (is_there && !text)
        return error_no_memory(error);
    table_text(table, is_there ? path->holder : NULL);
    table_text(table, is_there ? path->root_kind : NULL);
    table_text(table, is_there ? path->root_name : NULL);
    table_text(table, text);
    free(text);
    return true;
}

struct units_text object_handle(uint32_t id, const struct object *object)
{
    struct units_text handle;
    if (object->address)
        snprintf(handle.text, sizeof handle.text, "0x%" PRIx64, object->address);
    else
        snprintf(handle.text, sizeof handle.text, "id:%" PRIu32, id);
    return handle;
}

bool object_cells(struct table *table, const struct heap *heap, uint32_t id, struct error *error)
{
    struct object object = {0};
    if (id && !object_reader_get(heap->reader, id, &object, error))
        return false;
    table_measured(table, id ? (int64_t)id : UNMEASURED);
    if (object.address)
        table_integer(table, (int64_t)object.address);
    else
        table_null(table);
    table_text(table, id ? object_handle(id, &object).text : NULL);
    return true;
}

bool table_finish(struct table *table, bool ok, struct error *error)
{
    if (ok)
        return table_end(table, error);
    table_abandon(table);
    return false;
}

void warn_if_sampled(const struct snapshot *snapshot)
{
    if (snapshot->is_estimate)
        console_warn("snapshot %lld holds a sample of the heap: these figures count only that",
                     (long long)snapshot->snapshot_id);
}

static bool add_rows(struct table *table, const struct heap *heap, const struct path_groups *groups,
                     bool is_further, struct error *error)
{
    for (size_t i = 0; i < groups->count; i++) {
        const struct path *path = &groups->groups[i].path;
        const struct path_step *end = &path->steps[path->step_count - 1];
        table_text(table, end->class);
        table_integer(table, (int64_t)groups->groups[i].count);
        table_integer(table, (int64_t)groups->groups[i].bytes);
        table_integer(table, is_further);
        table_integer(table, path->hop_count);
        if (!path_cells(table, path, error) || !object_cells(table, heap, end->object_id, error))
            return false;
    }
    return true;
}

static bool print_rows(FILE *out, const struct heap *heap, const struct path_groups *groups,
                       const struct path_groups *further, enum table_format format,
                       struct error *error)
{
    static const struct column columns[] = {
        {"class", NULL, COLUMN_NAME},
        {"count", NULL, COLUMN_COUNT},
        {"bytes", NULL, COLUMN_BYTES},
        {"is_further", NULL, COLUMN_FLAG},
        {"length", NULL, COLUMN_COUNT},
        PATH_COLUMNS,
        OBJECT_COLUMNS,
    };
    struct table *table = table_begin(out, format, columns, COUNT_OF(columns));
    bool ok =
        add_rows(table, heap, groups, false, error) && add_rows(table, heap, further, true, error);
    return table_finish(table, ok, error);
}

/* How many paths from `first` on read the same, as those of several threads in one method do. */
static size_t count_alike(const struct path_groups *groups, size_t first)
{
    char *text = path_text(&groups->groups[first].path);
    size_t end = first + 1;
    for (bool is_alike = text; is_alike && end < groups->count; end += is_alike) {
        char *other = path_text(&groups->groups[end].path);
        is_alike = other && strcmp(text, other) == 0;
        free(other);
    }
    free(text);
    return end - first;
}

static bool print_for_people(FILE *out, const struct heap *heap, const struct path_groups *groups,
                             const struct path_groups *further, bool is_full, struct error *error)
{
    bool has_unreached = false;
    for (size_t i = 0; i < groups->count; i++) {
        const struct path_group *group = &groups->groups[i];
        uint32_t id = group->path.steps[group->path.step_count - 1].object_id;
        struct object object;
        if (!object_reader_get(heap->reader, id, &object, error))
            return false;
        console_line(out, "%s, %s, %s %s", counted(group->count, "object").text,
                     units_size((int64_t)group->bytes).text, group->count == 1 ? "at" : "such as",
                     object_handle(id, &object).text);
        path_print(out, &group->path, 2, is_full);
        putc('\n', out);
        has_unreached |= !group->path.root_kind;
    }
    if (groups->left_out)
        console_line(out, "%s left out; --top 0 shows all.",
                     counted(groups->left_out, "smaller group").text);
    if (further->count)
        console_line(out, "Also reached from:");
    for (size_t i = 0, alike = 0; i < further->count; i += alike) {
        alike = count_alike(further, i);
        path_print(out, &further->groups[i].path, 2, is_full);
        if (alike > 1)
            console_line(out, "    (from %s like this)", counted(alike, "root").text);
    }
    if (further->left_out)
        console_line(out, "  and from %s; --top 0 shows all.",
                     counted(further->left_out, "more root").text);
    if (has_unreached && !heap->snapshot.has_all_roots)
        console_line(out, "A path with no root starts at its topmost holder. For all roots, "
                          "collect with --next-gc or --full --gc.");
    return console_flush(out, error);
}

bool paths_print(FILE *out, const struct heap *heap, const uint64_t *targets,
                 const struct paths_options *options, struct error *error)
{
    struct path_groups groups, further = {0};
    bool ok = paths_find(heap, targets, options->top, &groups, error);
    /* In rows, --top counts both kinds. */
    size_t further_top = options->further_top;
    if (options->format != FORMAT_TABLE)
        further_top = options->top - groups.count;
    warn_if_sampled(&heap->snapshot);
    ok = ok && paths_find_further(heap, targets, further_top, &further, error) &&
         (options->format == FORMAT_TABLE
              ? print_for_people(out, heap, &groups, &further, options->is_full, error)
              : print_rows(out, heap, &groups, &further, options->format, error));
    path_groups_free(&groups);
    path_groups_free(&further);
    return ok;
}
