#include "report/class_rows.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/console.h"
#include "base/units.h"

bool class_rows_add(struct class_rows *rows, const struct class_row *row,
                    const struct class_glob *glob, struct error *error)
{
    if (!class_glob_matches(glob, row->class.name))
        return true;
    if (!array_reserve(&rows->items, &rows->capacity, rows->count + 1, error))
        return false;
    rows->items[rows->count++] = *row;
    return true;
}

/* Whether `word` is the key or one of its parts: "count" for live_count and count_delta. */
static bool names_key(const char *word, const char *key)
{
    size_t size = strlen(word), first_size = strcspn(key, "_");
    return strcasecmp(word, key) == 0 ||
           (size == first_size && strncasecmp(word, key, size) == 0) ||
           (key[first_size] && strcasecmp(word, key + first_size + 1) == 0);
}

bool class_rows_find_figure(const char *const *keys, const char *key, int *figure,
                            struct error *error)
{
    *figure = SORT_BY_NAME;
    if (strcasecmp(key, "class") == 0 || strcasecmp(key, "name") == 0)
        return true;
    char choices[300] = "";
    for (*figure = 0; keys[*figure]; ++*figure) {
        if (names_key(strcasecmp(key, "size") == 0 ? "bytes" : key, keys[*figure]))
            return true;
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s, ", keys[*figure]);
    }
    return error_usage(error, "cannot sort by '%s'; use %sor class", key, choices);
}

static int compare_texts(const char *a, const char *b)
{
    return strcmp(a ? a : "", b ? b : "");
}

static int compare_names(const struct class_row *a, const struct class_row *b)
{
    int order = strcmp(a->class.name, b->class.name);
    if (order == 0)
        order = compare_texts(a->class.module, b->class.module);
    if (order == 0)
        order = compare_texts(a->class.load_context, b->class.load_context);
    return order ? order : (a->class_id > b->class_id) - (a->class_id < b->class_id);
}

/* `context` is the figures to go by, ended by SORT_BY_NAME. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct class_row *a = left, *b = right;
    for (const int *figure = context; *figure != SORT_BY_NAME; figure++) {
        if (a->figures[*figure] != b->figures[*figure])
            return a->figures[*figure] > b->figures[*figure] ? -1 : 1;
    }
    return compare_names(a, b);
}

static void mark_namesakes(struct class_row *a, struct class_row *b)
{
    if (strcmp(a->class.name, b->class.name) != 0)
        return;
    a->shares_name = b->shares_name = true;
    if (compare_texts(a->class.module, b->class.module) != 0)
        return;
    a->shares_module = b->shares_module = true;
    if (compare_texts(a->class.load_context, b->class.load_context) == 0)
        a->shares_context = b->shares_context = true;
}

void class_rows_sort(struct class_rows *rows, int figure, int second_figure)
{
    if (rows->count == 0)
        return;
    int figures[] = {figure, second_figure, SORT_BY_NAME};
    qsort_r(rows->items, rows->count, sizeof *rows->items, compare_rows, &figures[2]);
    for (size_t i = 1; i < rows->count; i++)
        mark_namesakes(&rows->items[i - 1], &rows->items[i]);
    qsort_r(rows->items, rows->count, sizeof *rows->items, compare_rows, figures);
}

void class_rows_sum(const struct class_rows *rows, size_t first, size_t end, const char *before,
                    const char *kind, const char *after, struct class_sum *sum)
{
    size_t count = end - first;
    snprintf(sum->name, sizeof sum->name, "%s%s %s%s%s", before, units_count((int64_t)count).text,
             kind, count == 1 ? "class" : "classes", after);
    sum->row = (struct class_row){.class.name = sum->name};
    for (size_t i = first; i < end; i++) {
        for (size_t figure = 0; figure < CLASS_FIGURE_LIMIT; figure++) {
            int64_t *total = &sum->row.figures[figure];
            if (__builtin_add_overflow(*total, rows->items[i].figures[figure], total))
                *total = INT64_MAX;
        }
    }
}

void class_row_add_name(struct table *table, const struct class_row *row)
{
    const struct class_name *class = &row->class;
    bool shows_context = row->shares_module && class->load_context;
    char id[32] = "";
    if (row->shares_context)
        snprintf(id, sizeof id, ", class_id %" PRIu32, row->class_id);
    char *name;
    if (!row->shares_name ||
        asprintf(&name, "%s [%s%s%s%s]", class->name,
                 class->module ? class->module : "unknown module", shows_context ? ", " : "",
                 shows_context ? class->load_context : "", id) < 0) {
        table_text(table, class->name);
        return;
    }
    table_text(table, name);
    free(name);
}

bool class_rows_have_room(FILE *out)
{
    enum { WIDTH_FOR_ALL_COLUMNS = 120 };
    return console_width(out) >= WIDTH_FOR_ALL_COLUMNS;
}

void class_glob_warn_unmatched(const struct class_glob *glob)
{
    if (glob->is_known)
        console_warn("there is no object of a class that matches '%s'", glob->typed);
    else
        console_warn("no class matches '%s'; %s", glob->typed, glob->advice);
}
