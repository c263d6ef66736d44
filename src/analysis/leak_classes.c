#include "analysis/leak_classes.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/census_rows.h"
#include "analysis/ranking.h"
#include "analysis/trend.h"
#include "base/array.h"
#include "base/map.h"

/* Classes by name, as ids differ between files. */
struct class_row {
    int64_t bytes[LEAKS_MAX_SNAPSHOTS], counts[LEAKS_MAX_SNAPSHOTS];
};

struct class_series {
    struct map names;
    struct class_row *rows;
    size_t capacity;
    size_t at; /* the snapshot that is being added */
};

static bool add_stat(void *context, const char *name, const struct class_stat *stat,
                     struct error *error)
{
    struct class_series *series = context;
    if (!name)
        return true;
    int64_t *number = map_insert(&series->names, name, strlen(name), error);
    if (!number || !array_reserve(&series->rows, &series->capacity, series->names.count, error))
        return false;
    if (*number == 0)
        *number = (int64_t)series->names.count;
    series->rows[*number - 1].bytes[series->at] += stat->live_bytes;
    series->rows[*number - 1].counts[series->at] += stat->live_count;
    return true;
}

bool leak_classes_find(const struct leak_input *inputs, int64_t min_growth, size_t top,
                       struct leak_report *report, struct error *error)
{
    struct class_series series = {0};
    struct ranking ranking = {.top = top};
    size_t last = report->compared_count - 1;
    bool ok = true;
    for (; ok && series.at <= last; series.at++)
        ok = census_rows_visit(inputs[series.at].store, inputs[series.at].snapshot, add_stat,
                               &series, error);
    for (uint32_t id = 0; ok && series.rows && id < series.names.count; id++) {
        const struct class_row *row = &series.rows[id];
        if (trend_of(row->bytes, last + 1, min_growth) != TREND_GROWING)
            continue;
        leak_list_count(&report->suspects, inputs, last + 1, row->bytes);
        ok = ranking_offer(&ranking, id, (uint64_t)(row->bytes[last] - row->bytes[0]), error);
    }
    ranking_settle(&ranking);
    struct leak_list *suspects = &report->suspects;
    suspects->left_out = ranking.offered - ranking.count;
    ok = ok && array_reserve(&suspects->items, &suspects->capacity, ranking.count, error);
    for (size_t i = 0; ok && series.rows && i < ranking.count; i++) {
        struct leak_suspect *suspect = &suspects->items[suspects->count++];
        const struct class_row *row = &series.rows[ranking.items[i].id];
        suspect->finding = FINDING_LEAK;
        memcpy(suspect->bytes, row->bytes, sizeof row->bytes);
        memcpy(suspect->counts, row->counts, sizeof row->counts);
        suspect->growth_bytes = row->bytes[last] - row->bytes[0];
        suspect->growth_count = row->counts[last] - row->counts[0];
        suspect->class = strdup(map_key(&series.names, ranking.items[i].id));
        ok = suspect->class || error_no_memory(error);
    }
    free(ranking.items);
    free(series.rows);
    map_free(&series.names);
    return ok;
}
