/* A .heapdb file: a SQLite database in the format of schema/, described in
 * doc/internals/storage.md. */
#ifndef HEAPDB_STORE_STORE_H
#define HEAPDB_STORE_STORE_H

#include <sqlite3.h>
#include <stdint.h>

#include "base/error.h"

/* In the store's structs, a figure that was not measured: NULL in SQL. */
enum { UNMEASURED = -1 };

struct store;

enum store_mode {
    STORE_READ,      /* never changes the file; works beside a recorder and on read-only media */
    STORE_APPEND,    /* creates it with mode 0600; refuses an existing file that is not ours */
    STORE_TEMPORARY, /* a private, empty store that vanishes on close; `path` only names it */
};

bool store_open(const char *path, enum store_mode mode, struct store **store, struct error *error);

/* Leaves a single file, or warns of what else to keep. One that this store created and that holds
 * no recording is removed. Takes NULL. Frees the store even when it fails. */
bool store_close(struct store *store, struct error *error);

/* Reads through someone else's connection, which `store_close` leaves open. */
bool store_borrow(sqlite3 *db, struct store **store, struct error *error);

/* Whether this is a file of an older format, opened to append, in which nothing was committed yet.
 * A rollback then leaves every byte as it was. */
bool store_is_untouched_older_file(const struct store *store);

const char *store_path(const struct store *store);
sqlite3 *store_db(const struct store *store);

/* SQLite's last failure as a line with cause and cure (disk full, damaged file, ...). False. */
bool store_fail(const struct store *store, struct error *error);
/* The same for data that SQLite could read, but that is wrong in the way that `what` says. */
#define store_damaged(store, what, error) (store_format_damage(store, what, error), error_result())
void store_format_damage(const struct store *store, const char *what, struct error *error);
/* The caller finalizes the statement. */
bool store_prepare(struct store *store, const char *sql, sqlite3_stmt **statement,
                   struct error *error);
bool store_execute(struct store *store, const char *sql, struct error *error);

/* Groups many writes into one commit. These nest, and a snapshot inside one is still atomic. */
bool store_begin(struct store *store, struct error *error);
/* Ends the group even when it fails: it has then been rolled back. */
bool store_commit(struct store *store, struct error *error);
void store_rollback(struct store *store);
/* Commits if `ok`, else rolls back and leaves `error` alone. */
bool store_finish(struct store *store, bool ok, struct error *error);

/* Copies what is committed from the write-ahead log into the file, as far as readers allow. A
 * failure loses nothing, as the log keeps it all. */
void store_fold_log(struct store *store);

#endif
