/* A file of an older format: read as it is, and migrated only by a write that succeeds. */
#ifndef HEAPDB_STORE_OLDER_H
#define HEAPDB_STORE_OLDER_H

#include "store/store.h"

/* Hides the tables and views that differ in the newest format behind temporary views of that
 * shape: a missing column has its default, and a missing table no rows. Copies nothing. */
bool older_present_as_newest(struct store *store, int64_t version, struct error *error);

/* VACUUM INTO would take such a view for the table that it has to index. So these two go around it,
 * and do nothing for a file of the newest format. */
bool older_uncover_tables(struct store *store, struct error *error);
bool older_cover_tables(struct store *store, struct error *error);

/* Migrates, checks every seal and rolls back. So a damaged file is refused before a target is
 * paused, and the migration itself need not keep a target waiting. */
bool older_rehearse_migration(struct store *store, struct error *error);

/* Call before a write that may need more than format 1, within its transaction, so that the two
 * stand or fall together. Costs nothing once the file is up to date. */
bool older_migrate(struct store *store, struct error *error);

#endif
