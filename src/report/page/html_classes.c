/* The class tables. Each lists only the rows that differ from the table before it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "report/page/html_data.h"

/* Row 0 sums up the classes that have no room. */
enum { OTHER_CLASSES = 0, MAX_ROWS = 12000 };
/* Bounds the time and memory that reading the censuses takes. */
enum { MAX_STATS_READ = 600000 };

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

/* A snapshot's figures, with each class id replaced by a position in `classes`. */
struct census {
    struct class_stat *stats;
    size_t count;
};

struct tables {
    const struct html_input *input;
    size_t *chosen, chosen_count;
    struct census *censuses; /* by input index; only the chosen are read */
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

static bool read_census(struct tables *tables, size_t index, struct error *error)
{
    const struct leak_input *item = &tables->input->items[index];
    struct census *census = &tables->censuses[index];
    struct file_classes *file = file_of(tables, item, error);
    if (!file || !snapshot_class_stats(item->store, item->snapshot->snapshot_id, &census->stats,
                                       &census->count, error))
        return false;
    for (size_t i = 0; i < census->count; i++) {
        struct class_stat *stat = &census->stats[i];
        const struct class_name *name = class_catalog_name(file->catalog, stat->class_id);
        if (!name)
            return error_set(error, "%s is damaged: a class lacks its name; use another copy",
                             store_path(item->store));
        size_t *place = &file->places[stat->class_id];
        if (!*place && !place_class(tables, name, place, error))
            return false;
        stat->class_id = (uint32_t)(*place - 1);
        if (stat->freed_count == UNMEASURED)
            stat->freed_count = stat->freed_bytes = 0; /* the page then hides these columns */
        struct page_class *class = &tables->classes[stat->class_id];
        if (class->weight < stat->live_bytes + stat->freed_bytes)
            class->weight = stat->live_bytes + stat->freed_bytes;
    }
    return true;
}

static bool read_censuses(struct tables *tables, struct error *error)
{
    const struct html_input *input = tables->input;
    const struct file_classes *file = file_of(tables, &input->items[input->count - 1], error);
    if (!file)
        return false;
    size_t limit = 2 + MAX_STATS_READ / class_catalog_limit(file->catalog);
    tables->chosen_count = html_thin(input, tables->chosen, tables->chosen_count,
                                     limit < MAX_CLASS_TABLES ? limit : MAX_CLASS_TABLES);
    for (size_t i = 0; i < tables->chosen_count; i++)
        if (!read_census(tables, tables->chosen[i], error))
            return false;
    return true;
}

static void sum_up_rows(struct tables *tables, const struct census *census)
{
    memset(tables->now, 0, tables->row_count * sizeof *tables->now);
    for (size_t i = 0; i < census->count; i++) {
        const struct class_stat *stat = &census->stats[i];
        struct figures *row = &tables->now[tables->classes[stat->class_id].row];
        row->count += stat->live_count;
        row->bytes += stat->live_bytes;
        row->freed_count += stat->freed_count;
        row->freed_bytes += stat->freed_bytes;
    }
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

static void write_tables(struct json *json, struct tables *tables)
{
    size_t size = tables->row_count * sizeof(struct figures);
    memset(tables->before, 0, size);
    for (size_t i = 0; i < tables->chosen_count; i++) {
        sum_up_rows(tables, &tables->censuses[tables->chosen[i]]);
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
}

static void fit_tables(struct tables *tables)
{
    while (tables->chosen_count > 2) {
        struct json trial = {0};
        write_tables(&trial, tables);
        if (trial.size <= SHARE_OF_CLASS_FIGURES)
            break;
        size_t limit = tables->chosen_count * SHARE_OF_CLASS_FIGURES / trial.size;
        tables->chosen_count =
            html_thin(tables->input, tables->chosen, tables->chosen_count, limit < 2 ? 2 : limit);
    }
}

static bool write_classes(struct json *json, struct tables *tables, struct error *error)
{
    const struct html_input *input = tables->input;
    size_t measured = 0;
    for (size_t i = 0; i < input->count; i++)
        if (input->items[i].snapshot->total_bytes != UNMEASURED)
            tables->chosen[measured++] = i;
    tables->chosen_count = measured;
    if (!read_censuses(tables, error) || !write_names(json, tables, error))
        return false;
    fit_tables(tables);
    json_put(json, ",\"total\":%zu,\"tables\":[", measured);
    write_tables(json, tables);
    json_put(json, "]}");
    return true;
}

bool html_classes(struct json *json, const struct html_input *input, struct error *error)
{
    struct tables tables = {.input = input,
                            .chosen = calloc(input->count, sizeof *tables.chosen),
                            .censuses = calloc(input->count, sizeof *tables.censuses),
                            .before = calloc(MAX_ROWS, sizeof *tables.before),
                            .now = calloc(MAX_ROWS, sizeof *tables.now)};
    bool ok = tables.chosen && tables.censuses && tables.before && tables.now
                  ? write_classes(json, &tables, error)
                  : error_no_memory(error);
    for (size_t i = 0; i < tables.file_count; i++) {
        class_catalog_free(tables.files[i].catalog);
        free(tables.files[i].places);
    }
    for (size_t i = 0; tables.censuses && i < input->count; i++)
        free(tables.censuses[i].stats);
    free(tables.censuses);
    free(tables.files);
    free(tables.classes);
    map_free(&tables.places);
    free(tables.chosen);
    free(tables.before);
    free(tables.now);
    return ok;
}
