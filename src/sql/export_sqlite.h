/* One snapshot as plain, indexed tables that need no extension. */
#ifndef HEAPDB_SQL_EXPORT_SQLITE_H
#define HEAPDB_SQL_EXPORT_SQLITE_H

#include "store/snapshot.h"

/* Writes every table of the SQL contract, with the rows of this snapshot and of its recording, into
 * an empty file that the caller has made, and removes on failure. Calls `sql_register` itself. */
/* Of a snapshot with values, those and its strings are left out unless `wants_values`. */
bool export_sqlite(struct store *store, const struct snapshot *snapshot, const char *path,
                   bool wants_values, struct error *error);

#endif
