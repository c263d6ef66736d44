#include "cli/unnamed_classes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/units.h"
#include "store/classes.h"
#include "store/query.h"
#include "store/snapshot.h"

#define UNNAMED "UNKNOWN 0x"

static bool warn_of_snapshot(struct store *store, const struct class_catalog *catalog,
                             const struct snapshot *snapshot, struct error *error)
{
    struct class_stat *stats;
    size_t count, unnamed = 0;
    if (!snapshot_class_stats(store, snapshot->snapshot_id, &stats, &count, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct class_name *class = class_catalog_name(catalog, stats[i].class_id);
        unnamed += class && strncmp(class->name, UNNAMED, strlen(UNNAMED)) == 0;
    }
    free(stats);
    if (unnamed * 2 > count)
        console_warn("%s of the %s classes in %s@%" PRId64 " have no name, as the dump lacks them; "
                     "take another, or use 'heapdb collect --full'",
                     units_count((int64_t)unnamed).text, units_count((int64_t)count).text,
                     store_path(store), snapshot->snapshot_id);
    return true;
}

void warn_of_unnamed_classes(struct store *store)
{
    struct error ignored;
    int64_t found;
    if (!store_number(store, "SELECT class_id FROM classes WHERE class GLOB '" UNNAMED "*' LIMIT 1",
                      NO_VALUES, &found, &ignored) ||
        found == UNMEASURED)
        return;
    struct class_catalog *catalog = NULL;
    struct snapshot *snapshots = NULL;
    size_t count = 0;
    bool ok = class_catalog_load(store, 0, &catalog, &ignored) &&
              snapshot_list(store, &snapshots, &count, &ignored);
    for (size_t i = 0; ok && i < count; i++)
        if (strcmp(snapshots[i].method, "import") == 0)
            ok = warn_of_snapshot(store, catalog, &snapshots[i], &ignored);
    free(snapshots);
    class_catalog_free(catalog);
}
