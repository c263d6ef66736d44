/* The class tables. Each lists only the rows that differ from the table before it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/html_data.h"

/* Row 0 sums up the classes that have no room. */
enum { OTHER_CLASSES = 0, MAX_ROWS = 12000 };

struct figures {
    int64_t count, bytes, freed_count, freed_bytes;
};

/* Ids hold within one file, so classes are known here by their names. */
struct page_class {
    struct class_name name;
    int64_t weight;
    size_t row;
};

struct file_classes {
    const struct store *store;
    struct class_catalog *catalog;
    size_t *places; /* by class id: the position in `classes` plus one */
};

struct tables {
    const struct html_input *input;
    size_t *chosen, chosen_count;
    struct file_classes *files;
    size_t file_count, file_capacity;
    struct map places; /* names to a position in `classes` plus one */
    struct page_class *classes;
    size_t class_capacity, row_count;
    struct figures *before, *now; /* by row */
};

static struct file_classes *file_of(struct tables *tables, const struct leak_input *item,
                                    struct error *error)
{
    for (size_t i = 0; i < tables->file_count; i++)
        if (tables->files[i].store == item->store)
            return &tables->files[i];
    struct class_catalog *catalog;
    if (!array_reserve(&tables->files, &tables->file_capacity, tables->file_count + 1, error) ||
        !class_catalog_load(item->store, item->snapshot->recording_id, &catalog, error))
        return NULL;
    struct file_classes *file = &tables->files[tables->file_count++];
    *file = (struct file_classes){item->store, catalog,
                                  calloc(class_catalog_limit(catalog), sizeof *file->places)};
    if (!file->places)
        (void)error_no_memory(error);
    return file->places ? file : NULL;
}

static bool place_class(struct tables *tables, const struct class_name *name, size_t *place,
                        struct error *error)
{
    char *key;
    int size =
        asprintf(&key, "%s%c%s%c%s%c%" PRId64, name->name, 0, name->module ? name->module : "", 0,
                 name->load_context ? name->load_context : "", 0, name->variant);
    if (size < 0)
        return error_no_memory(error);
    int64_t *known = map_insert(&tables->places, key, (size_t)size, error);
    free(key);
    if (!known ||
        !array_reserve(&tables->classes, &tables->class_capacity, tables->places.count, error))
        return false;
    if (!*known) {
        *known = (int64_t)tables->places.count;
        tables->classes[*known - 1].name = *name;
    }
    *place = (size_t)*known;
    return true;
}

typedef void stat_visitor(struct tables *tables, struct page_class *class, struct figures figures);

static bool visit_stats(struct tables *tables, size_t index, stat_visitor *visit,
                        struct error *error)
{
    const struct leak_input *item = &tables->input->items[index];
    struct file_classes *file = file_of(tables, item, error);
    struct class_stat *stats;
    size_t count;
    if (!file ||
        !snapshot_class_stats(item->store, item->snapshot->snapshot_id, &stats, &count, error))
        return false;
    bool ok = true;
    for (const struct class_stat *stat = stats; ok && count--; stat++) {
        const struct class_name *name = class_catalog_name(file->catalog, stat->class_id);
        if (!name) {
            ok = error_set(error, "%s is damaged: a class lacks its name; use another copy",
                           store_path(item->store));
            break;
        }
        size_t *place = &file->places[stat->class_id];
        bool has_freed = stat->freed_count > 0;
        ok = *place || place_class(tables, name, place, error);
        if (ok)
            visit(tables, &tables->classes[*place - 1],
                  (struct figures){stat->live_count, stat->live_bytes,
                                   has_freed ? stat->freed_count : 0,
                                   has_freed ? stat->freed_bytes : 0});
    }
    free(stats);
    return ok;
}

static void weigh(struct tables *tables, struct page_class *class, struct figures figures)
{
    (void)tables;
    if (class->weight < figures.bytes + figures.freed_bytes)
        class->weight = figures.bytes + figures.freed_bytes;
}

static void add_to_row(struct tables *tables, struct page_class *class, struct figures figures)
{
    struct figures *row = &tables->now[class->row];
    row->count += figures.count;
    row->bytes += figures.bytes;
    row->freed_count += figures.freed_count;
    row->freed_bytes += figures.freed_bytes;
}

static int compare_weights(const void *left, const void *right, void *classes)
{
    const struct page_class *a = (struct page_class *)classes + *(const size_t *)left;
    const struct page_class *b = (struct page_class *)classes + *(const size_t *)right;
    return a->weight != b->weight ? (a->weight < b->weight ? 1 : -1) : (a > b) - (a < b);
}

static bool write_names(struct json *json, struct tables *tables, struct error *error)
{
    size_t count = tables->places.count, *order = calloc(count + 1, sizeof *order);
    if (!order)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_weights, tables->classes);
    size_t end = json->size + SHARE_OF_CLASS_NAMES;
    json_put(json, "{\"names\":[[\"(other classes)\",null,null]");
    tables->row_count = OTHER_CLASSES + 1;
    for (size_t i = 0; i < count && json->size < end && tables->row_count < MAX_ROWS; i++) {
        struct page_class *class = &tables->classes[order[i]];
        class->row = tables->row_count++;
        json_text(json, ",[", class->name.name);
        json_text(json, ",", class->name.module);
        json_text(json, ",", class->name.load_context);
        json_put(json, "]");
    }
    json_put(json, "],\"summedUp\":%zu", count + 1 - tables->row_count);
    free(order);
    return true;
}

static bool write_tables(struct json *json, struct tables *tables, struct error *error)
{
    size_t size = tables->row_count * sizeof(struct figures);
    memset(tables->before, 0, size);
    for (size_t i = 0; i < tables->chosen_count; i++) {
        memset(tables->now, 0, size);
        if (!visit_stats(tables, tables->chosen[i], add_to_row, error))
            return false;
        json_put(json, "%s{\"snapshot\":", i ? "," : "");
        html_snapshot(json, tables->input, tables->chosen[i]);
        json_put(json, ",\"changes\":[");
        const char *separator = "";
        for (size_t row = 0; row < tables->row_count; row++) {
            const struct figures *now = &tables->now[row];
            if (memcmp(now, &tables->before[row], sizeof *now) == 0)
                continue;
            json_put(json, "%s%zu,%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64, separator, row,
                     now->count, now->bytes, now->freed_count, now->freed_bytes);
            separator = ",";
        }
        json_put(json, "]}");
        memcpy(tables->before, tables->now, size);
    }
    return true;
}

static bool fit_tables(struct tables *tables, struct error *error)
{
    while (tables->chosen_count > 2) {
        struct json trial = {0};
        if (!write_tables(&trial, tables, error))
            return false;
        if (trial.size <= SHARE_OF_CLASS_FIGURES)
            break;
        size_t limit = tables->chosen_count * SHARE_OF_CLASS_FIGURES / trial.size;
        tables->chosen_count =
            html_thin(tables->input, tables->chosen, tables->chosen_count, limit < 2 ? 2 : limit);
    }
    return true;
}

static bool write_classes(struct json *json, struct tables *tables, struct error *error)
{
    const struct html_input *input = tables->input;
    size_t measured = 0;
    for (size_t i = 0; i < input->count; i++)
        if (input->items[i].snapshot->total_bytes != UNMEASURED)
            tables->chosen[measured++] = i;
    tables->chosen_count = html_thin(input, tables->chosen, measured, MAX_CLASS_TABLES);
    for (size_t i = 0; i < tables->chosen_count; i++)
        if (!visit_stats(tables, tables->chosen[i], weigh, error))
            return false;
    if (!write_names(json, tables, error) || !fit_tables(tables, error))
        return false;
    json_put(json, ",\"total\":%zu,\"tables\":[", measured);
    bool ok = write_tables(json, tables, error);
    json_put(json, "]}");
    return ok;
}

bool html_classes(struct json *json, const struct html_input *input, struct error *error)
{
    struct tables tables = {.input = input,
                            .chosen = calloc(input->count, sizeof *tables.chosen),
                            .before = calloc(MAX_ROWS, sizeof *tables.before),
                            .now = calloc(MAX_ROWS, sizeof *tables.now)};
    bool ok = tables.chosen && tables.before && tables.now ? write_classes(json, &tables, error)
                                                           : error_no_memory(error);
    for (size_t i = 0; i < tables.file_count; i++) {
        class_catalog_free(tables.files[i].catalog);
        free(tables.files[i].places);
    }
    free(tables.files);
    free(tables.classes);
    map_free(&tables.places);
    free(tables.chosen);
    free(tables.before);
    free(tables.now);
    return ok;
}
