/* The journal, the write-ahead log and its index, which SQLite keeps beside a file. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/internal.h"

struct log_state side_file_state(const char *file, const char *suffix)
{
    char path[PATH_MAX + 16];
    struct stat status;
    snprintf(path, sizeof path, "%s%s", file, suffix);
    if (stat(path, &status) != 0)
        return (struct log_state){0};
    return (struct log_state){.exists = true, .size = status.st_size, .changed = status.st_mtim};
}

void side_file_remove(const char *file, const char *suffix)
{
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s%s", file, suffix);
    unlink(path);
}

bool side_files_can_be_made(const char *file)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s/", (int)(strrchr(file, '/') - file), file);
    return access(file, W_OK) == 0 && access(folder, W_OK) == 0;
}

/* The file is untrusted: nothing in it may run with our rights or steer SQLite's internals. */
void store_defend(sqlite3 *db)
{
    sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
    sqlite3_exec(db, "PRAGMA cell_size_check = ON", NULL, NULL, NULL);
}

/* Lets SQLite finish what a writer left beside the file. Does nothing while it is in use. */
void side_files_settle(const char *file, const char *sql)
{
    sqlite3 *db = NULL;
    if (side_files_can_be_made(file) &&
        sqlite3_open_v2(file, &db, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK) {
        store_defend(db);
        sqlite3_exec(db, sql, NULL, NULL, NULL);
    }
    sqlite3_close(db);
}

/* Writers that close together can each find the other in the way, so they try again out of step. */
void side_files_tidy_after_appending(const char *file)
{
    enum { TRIES = 4, STEP_US = 2000, STEPS = 8 };
    for (unsigned tries = 0; tries < TRIES && side_file_state(file, "-wal").exists; tries++) {
        usleep(tries * STEP_US * (1 + (unsigned)getpid() % STEPS));
        side_files_settle(file, "PRAGMA journal_mode = DELETE");
    }
}

/* A read-only connection cannot remove the log when it is the last to close. The log of a recorder
 * that was killed before we came stays as it is. */
void side_files_tidy_after_reading(const struct store *store, const char *file)
{
    struct log_state before = store->log_at_open, now = side_file_state(file, "-wal");
    if (!now.exists)
        return;
    if (!before.exists && store->was_logged_at_open)
        side_files_settle(file, "PRAGMA schema_version");
    else if (now.size == 0 || now.changed.tv_sec != before.changed.tv_sec ||
             now.changed.tv_nsec != before.changed.tv_nsec)
        side_files_settle(file, "PRAGMA journal_mode = DELETE");
}
