#include "cli/incomplete.h"

#include <inttypes.h>

#include "base/console.h"
#include "store/query.h"
#include "store/snapshot.h"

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
