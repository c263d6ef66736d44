#include "cli/incomplete.h"

#include <inttypes.h>

#include "base/console.h"
#include "store/query.h"

static bool warn_of_row(void *store, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    console_warn("%s@%" PRId64 ": %s", store_path(store), row_figure(row, 0), row_text(row, 1));
    return true;
}

void warn_of_incomplete_snapshots(struct store *store)
{
    store_each(store,
               "SELECT snapshot_id, note FROM snapshot_rows"
               " WHERE note GLOB '" SNAPSHOT_INCOMPLETE "*' ORDER BY snapshot_id",
               NO_VALUES, warn_of_row, store, &(struct error){0});
}

bool require_all_objects(struct store *store, const struct snapshot *snapshot, struct error *error)
{
    return !snapshot_lacks_objects(snapshot) ||
           error_set(error,
                     "%s@%" PRId64 " lacks objects, so it cannot be compared or held to a budget; "
                     "choose other snapshots, or see what it has with 'heapdb report'",
                     store_path(store), snapshot->snapshot_id);
}
