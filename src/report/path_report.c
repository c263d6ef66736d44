#include "report/path_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "report/birthplace_words.h"
#include "report/path_summary.h"

struct label counted(uint64_t count, const char *noun)
{
    struct label label;
    snprintf(label.text, sizeof label.text, "%s %s%s", units_count((int64_t)count).text, noun,
             count == 1 ? "" : "s");
    return label;
}

void path_groups_print(FILE *out, const struct path_groups *groups, int indent, bool is_full)
{
    for (size_t i = 0; i < groups->count; i++) {
        const struct path_group *group = &groups->groups[i];
        console_line(out, "%*s%s, %s", indent, "", counted(group->count, "object").text,
                     units_size((int64_t)group->bytes).text);
        path_print(out, &group->path, indent + 2, is_full);
        putc('\n', out);
    }
    if (groups->left_out)
        console_line(out, "%*sNot shown: %s, %s, in other groups.", indent, "",
                     counted(groups->left_out_count, "object").text,
                     units_size((int64_t)groups->left_out_bytes).text);
}

void explain_conservative_roots(FILE *out)
{
    putc('\n', out);
    console_paragraph(out,
                      "A conservative root is a stack word that looks like a reference. It may "
                      "be left over from a call that has returned.");
}

struct label snapshot_label(const struct heap *heap)
{
    return label_of("%s@%" PRId64, store_path(heap->store), heap->snapshot.snapshot_id);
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

static bool add_rows(struct table *table, const struct heap *heap, struct path_groups *groups,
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
        table_integer(table, path->is_conservative);
        struct birthplace birthplace;
        bool ok =
            birthplace_of(&groups->birthplaces, groups->groups[i].samples, &birthplace, error);
        birthplace_cells(table, &birthplace);
        birthplace_free(&birthplace);
        if (!ok)
            return false;
    }
    return true;
}

static bool print_rows(FILE *out, const struct heap *heap, struct path_groups *groups,
                       struct path_groups *further, enum table_format format, struct error *error)
{
    static const struct column columns[] = {
        {"class", NULL, COLUMN_NAME},
        {"count", NULL, COLUMN_COUNT},
        {"bytes", NULL, COLUMN_BYTES},
        {"is_further", NULL, COLUMN_FLAG},
        {"length", NULL, COLUMN_COUNT},
        PATH_COLUMNS,
        OBJECT_COLUMNS,
        {"is_conservative", NULL, COLUMN_FLAG},
        BIRTHPLACE_COLUMNS,
    };
    struct table *table = table_begin(out, format, columns, COUNT_OF(columns));
    bool ok =
        add_rows(table, heap, groups, false, error) && add_rows(table, heap, further, true, error);
    return table_finish(table, ok, error);
}

bool paths_print(FILE *out, const struct heap *heap, const uint64_t *targets,
                 const struct paths_options *options, struct error *error)
{
    warn_if_sampled(&heap->snapshot);
    if (options->format == FORMAT_TABLE)
        return path_summary_print(out, heap, targets, options, error);
    struct path_groups groups, further = {0};
    /* In rows, --top counts both kinds. */
    bool ok =
        paths_trace(heap, targets, options->top, 0, &groups, error) &&
        paths_find_further(heap, targets, &groups, options->top - groups.count, &further, error) &&
        print_rows(out, heap, &groups, &further, options->format, error);
    path_groups_free(&groups);
    path_groups_free(&further);
    return ok;
}
