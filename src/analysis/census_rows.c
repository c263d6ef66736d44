#include "analysis/census_rows.h"

#include <stdlib.h>

#include "store/classes.h"

bool census_rows_visit(struct store *store, const struct snapshot *snapshot, census_visitor *visit,
                       void *context, struct error *error)
{
    struct class_catalog *catalog;
    if (!class_catalog_load(store, snapshot->recording_id, &catalog, error))
        return false;
    struct class_stat *stats = NULL;
    size_t count = 0;
    bool ok = snapshot_class_stats(store, snapshot->snapshot_id, &stats, &count, error);
    for (size_t i = 0; ok && i < count; i++) {
        const struct class_name *class = class_catalog_name(catalog, stats[i].class_id);
        ok = visit(context, class ? class->name : NULL, &stats[i], error);
    }
    free(stats);
    class_catalog_free(catalog);
    return ok;
}
