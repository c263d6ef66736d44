/* The class tables. Each lists only the rows that differ from the table before it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/class_diff.h"
#include "base/array.h"
#include "report/page/html_data.h"

/* Row 0 sums up the classes that have no room. */
enum { OTHER_CLASSES = 0, MAX_ROWS = 12000 };
/* Bounds the time and memory that reading the censuses takes. */
enum { MAX_STATS_READ = 600000, MAX_OBJECTS_WALKED = 64 * 1000 * 1000 };

struct figures {
    int64_t count, bytes, freed_count, freed_bytes, garbage_count, garbage_bytes;
};

/* Ids hold within one file, so classes are known here by their names. */
struct page_class {
    struct class_name name;
    size_t match;   /* the same for the classes that `diff` takes for one */
    int64_t weight; /* its most bytes; in the end, those of the largest class of its name */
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
    struct class_garbage *garbage; /* by place in `stats`; NULL where `report` would not tell */
};

struct tables {
    const struct html_input *input;
    size_t *chosen, chosen_count;
    struct census *censuses; /* by input index; only the chosen are read */
    struct file_classes *files;
    size_t file_count, file_capacity;
    struct map places; /* names to a position in `classes` plus one */
    struct class_matcher matcher;
    struct page_class *classes;
    size_t *order; /* of `classes`: the largest first, and those of one name together */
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
        struct page_class *class = &tables->classes[*known - 1];
        class->name = *name;
        if (!class_matcher_number(&tables->matcher, name, &class->match, error))
            return false;
    }
    *place = (size_t)*known;
    return true;
}

/* As in `report` and `diff`: only where that is quick, and a failure is no error. */
static void find_garbage(const struct leak_input *item, uint32_t class_limit, struct census *census)
{
    struct class_garbage *by_class = NULL;
    if (reach_is_quick(item->snapshot) &&
        reach_garbage_by_class(item->store, item->snapshot, class_limit, &by_class,
                               &(struct error){0}))
        census->garbage = calloc(census->count + 1, sizeof *census->garbage);
    for (size_t i = 0; by_class && census->garbage && i < census->count; i++)
        if (census->stats[i].class_id < class_limit)
            census->garbage[i] = by_class[census->stats[i].class_id];
    free(by_class);
}

static bool read_census(struct tables *tables, size_t index, struct error *error)
{
    const struct leak_input *item = &tables->input->items[index];
    struct census *census = &tables->censuses[index];
    struct file_classes *file = file_of(tables, item, error);
    if (!file || !snapshot_class_stats(item->store, item->snapshot->snapshot_id, &census->stats,
                                       &census->count, error))
        return false;
    find_garbage(item, class_catalog_limit(file->catalog), census);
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

/* So many of the chosen snapshots can be searched for garbage in a few seconds. */
static size_t most_to_walk(const struct tables *tables)
{
    int64_t all = 0, most = 1;
    for (size_t i = 0; i < tables->chosen_count; i++) {
        const struct snapshot *snapshot = tables->input->items[tables->chosen[i]].snapshot;
        if (!reach_is_quick(snapshot) || reach_is_collected(snapshot))
            continue;
        all += snapshot->stored_object_count;
        most = snapshot->stored_object_count > most ? snapshot->stored_object_count : most;
    }
    return all <= MAX_OBJECTS_WALKED ? SIZE_MAX : (size_t)(MAX_OBJECTS_WALKED / most);
}

static bool read_censuses(struct tables *tables, struct error *error)
{
    const struct html_input *input = tables->input;
    const struct file_classes *file = file_of(tables, &input->items[input->count - 1], error);
    if (!file)
        return false;
    size_t limit = 2 + MAX_STATS_READ / class_catalog_limit(file->catalog),
           walkable = most_to_walk(tables);
    limit = limit < walkable ? limit : walkable;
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
        row->garbage_count += census->garbage ? census->garbage[i].count : 0;
        row->garbage_bytes += census->garbage ? census->garbage[i].bytes : 0;
    }
}

static int compare_classes(const void *left, const void *right, void *classes)
{
    const struct page_class *a = (struct page_class *)classes + *(const size_t *)left;
    const struct page_class *b = (struct page_class *)classes + *(const size_t *)right;
    if (a->weight != b->weight)
        return a->weight < b->weight ? 1 : -1;
    int order = strcmp(a->name.name, b->name.name);
    return order ? order : (a > b) - (a < b);
}

static bool order_classes(struct tables *tables, struct error *error)
{
    size_t count = tables->places.count;
    struct map weights = {0};
    bool ok = (tables->order = calloc(count + 1, sizeof *tables->order)) || error_no_memory(error);
    for (size_t i = 0; ok && i < 2 * count; i++) {
        struct page_class *class = &tables->classes[i % count];
        int64_t *weight = map_insert(&weights, class->name.name, strlen(class->name.name), error);
        if ((ok = weight != NULL))
            class->weight = *weight = *weight > class->weight ? *weight : class->weight;
        tables->order[i % count] = i % count;
    }
    map_free(&weights);
    if (ok)
        qsort_r(tables->order, count, sizeof *tables->order, compare_classes, tables->classes);
    return ok;
}

static struct page_class *class_at(const struct tables *tables, size_t turn)
{
    return &tables->classes[tables->order[turn]];
}

/* The classes of one name are all in or all out, so that their sum is right. */
static void write_names(struct json *json, struct tables *tables, size_t most_rows)
{
    size_t count = tables->places.count, end = json->size + SHARE_OF_CLASS_NAMES;
    json_put(json, "{\"names\":[[0,0,0,-1]");
    tables->row_count = OTHER_CLASSES + 1;
    for (size_t first = 0, next; first < count; first = next) {
        const char *name = class_at(tables, first)->name.name;
        for (next = first; next < count && strcmp(class_at(tables, next)->name.name, name) == 0;)
            next++;
        struct json_mark mark = json_mark(json);
        bool fits = tables->row_count + (next - first) <= most_rows;
        for (size_t turn = first; fits && turn < next; turn++) {
            const struct page_class *class = class_at(tables, turn);
            json_shared_text(json, ",[", name);
            json_shared_text(json, ",", class->name.module);
            json_shared_text(json, ",", class->name.load_context);
            json_put(json, ",%zu]", class->match);
            fits = json_keep_within(json, mark, end);
        }
        for (size_t turn = first; turn < next; turn++)
            class_at(tables, turn)->row = fits ? tables->row_count++ : OTHER_CLASSES;
    }
    json_put(json, "],\"summedUp\":%zu", count + 1 - tables->row_count);
}

/* Without the zeros at its end. */
static void write_row(struct json *json, const char *before, size_t row, const struct figures *now)
{
    const int64_t figures[] = {now->count,         now->bytes,       now->garbage_count,
                               now->garbage_bytes, now->freed_count, now->freed_bytes};
    size_t count = COUNT_OF(figures);
    while (count && !figures[count - 1])
        count--;
    json_put(json, "%s[%zu", before, row);
    for (size_t i = 0; i < count; i++)
        json_put(json, ",%" PRId64, figures[i]);
    json_put(json, "]");
}

static void write_tables(struct json *json, struct tables *tables)
{
    size_t size = tables->row_count * sizeof(struct figures);
    memset(tables->before, 0, size);
    json_put(json, ",\"tables\":[");
    for (size_t i = 0; i < tables->chosen_count; i++) {
        const struct census *census = &tables->censuses[tables->chosen[i]];
        sum_up_rows(tables, census);
        html_snapshot(json, i ? ",{\"snapshot\":" : "{\"snapshot\":", tables->input,
                      tables->chosen[i]);
        json_put(json, ",\"knowsGarbage\":%d,\"changes\":[", census->garbage != NULL);
        for (size_t row = 0, written = 0; row < tables->row_count; row++)
            if (memcmp(&tables->now[row], &tables->before[row], sizeof *tables->now) != 0)
                write_row(json, written++ ? "," : "", row, &tables->now[row]);
        json_put(json, "]}");
        memcpy(tables->before, tables->now, size);
    }
    json_put(json, "]");
}

/* Gives up snapshots until it fits; and when two are left, classes. */
static void write_what_fits(struct json *json, struct tables *tables)
{
    struct json_mark mark = json_mark(json);
    for (size_t most_rows = MAX_ROWS;; json_rewind(json, mark)) {
        write_names(json, tables, most_rows);
        size_t start = json->size;
        write_tables(json, tables);
        if (json->size - start <= SHARE_OF_CLASS_FIGURES)
            return;
        size_t limit = tables->chosen_count * SHARE_OF_CLASS_FIGURES / (json->size - start);
        if (tables->chosen_count <= 2)
            most_rows = tables->row_count * 3 / 4;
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
    if (!read_censuses(tables, error) || !order_classes(tables, error))
        return false;
    write_what_fits(json, tables);
    json_put(json, ",\"total\":%zu}", measured);
    return true;
}

bool html_classes(struct json *json, struct page *page, struct error *error)
{
    const struct html_input *input = page->input;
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
    for (size_t i = 0; tables.censuses && i < input->count; i++) {
        free(tables.censuses[i].stats);
        free(tables.censuses[i].garbage);
    }
    free(tables.order);
    class_matcher_free(&tables.matcher);
    free(tables.censuses);
    free(tables.files);
    free(tables.classes);
    map_free(&tables.places);
    free(tables.chosen);
    free(tables.before);
    free(tables.now);
    return ok;
}
