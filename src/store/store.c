/* Opening and closing. */
#include "store/store.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "store/disk.h"
#include "store/internal.h"
#include "store/log.h"
#include "store/nameless.h"
#include "store/older.h"
#include "store/schema.h"

enum {
    MAX_TRIES = 5,
    HEADER_SIZE = 20,
    HEADER_WRITE_VERSION = 18,
    HEADER_READ_VERSION = 19, /* the byte that is 2 in a file with a write-ahead log */
    SMALLEST_PAGE = 512,
};

const char *store_path(const struct store *store)
{
    return store->path;
}

sqlite3 *store_db(const struct store *store)
{
    return store->db;
}

static void disconnect(struct store *store)
{
    store_forget_statements(store);
    sqlite3_close_v2(store->db);
    store->db = NULL;
}

static bool connect_to(struct store *store, const char *name, int flags, struct error *error)
{
    disconnect(store);
    /* One thread uses a store. */
    if (sqlite3_open_v2(name, &store->db, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK)
        return store_fail(store, error);
    store->patience_ms = store->mode == STORE_READ ? READER_PATIENCE_MS : WRITER_PATIENCE_MS;
    sqlite3_busy_handler(store->db, store_wait_for_lock, store);
    store_defend(store->db);
    return true;
}

/* Through SQLite's own descriptor: closing another would drop this process's locks on the file. */
static bool check_header(struct store *store, struct error *error)
{
    sqlite3_file *file = NULL;
    sqlite3_int64 size = 0;
    uint8_t header[HEADER_SIZE] = {0};
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    file->pMethods->xFileSize(file, &size);
    file->pMethods->xRead(file, header, sizeof header, 0);
    if (header[0] == 0 && size == 0)
        return true;
    if (memcmp(header, "SQLite format 3", 16) != 0)
        return error_set(error, "%s is not a heapdb file; check the name", store->path);
    store->was_logged_at_open = header[HEADER_READ_VERSION] == 2;
    /* SQLite would read the missing end of a last page as zeros. */
    int page_size = header[16] << 8 | header[17] << 16;
    if (!store->log_at_open.exists && (page_size < SMALLEST_PAGE || size % page_size != 0))
        return store_damaged(store, "it is cut off", error);
    return true;
}

static bool connect_to_file(struct store *store, int flags, struct error *error)
{
    char file[PATH_MAX];
    struct stat status;
    if (!realpath(store->path, file) || stat(file, &status) != 0 || access(file, R_OK) != 0)
        return error_set(error, "cannot open %s: %s; check the name and its permissions",
                         store->path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, "%s is not a heapdb file but a %s; name a file", store->path,
                         S_ISDIR(status.st_mode) ? "folder" : "pipe or device");
    if (store->mode == STORE_APPEND && !side_files_can_be_made(file))
        return error_set(error, "cannot write %s: it or its folder is read-only; use another file",
                         store->path);
    if (side_file_state(file, "-journal").exists)
        side_files_settle(file, "PRAGMA schema_version");
    store->log_at_open = side_file_state(file, "-wal");
    return connect_to(store, file, flags, error) && check_header(store, error);
}

/* For a file that asks for a log, where no recorder runs and we cannot make the log's index. */
static bool reconnect_without_locks(struct store *store, struct error *error)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendall(text, "file:");
    for (const char *at = sqlite3_db_filename(store->db, "main"); *at; at++)
        sqlite3_str_appendf(text, "%%%02x", (unsigned char)*at);
    sqlite3_str_appendall(text, store->log_at_open.exists ? "?vfs=unix-none" : "?immutable=1");
    char *uri = sqlite3_str_finish(text);
    if (!uri)
        return error_no_memory(error);
    bool ok = connect_to(store, uri, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, error);
    sqlite3_free(uri);
    if (ok)
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return ok && store_execute(store, "PRAGMA locking_mode = EXCLUSIVE", error);
}

static bool has_no_room_for_index(const struct store *store)
{
    sqlite3_exec(store->db, "PRAGMA schema_version", NULL, NULL, NULL);
    return sqlite3_extended_errcode(store->db) == SQLITE_IOERR_SHMSIZE;
}

static bool can_make_index(const struct store *store)
{
    const char *file = sqlite3_db_filename(store->db, "main");
    return (side_files_can_be_made(file) || side_file_state(file, "-shm").exists) &&
           !has_no_room_for_index(store);
}

static bool prepare_to_read(struct store *store, struct error *error)
{
    int64_t version;
    if (!schema_recognise(store, store->schema, &version, error))
        return false;
    if (version == 0)
        return error_set(error, "%s is not a heapdb file: it is empty; record into it first",
                         store->path);
    if (version < store->schema->version && !older_present_as_newest(store, version, error))
        return false;
    verify_on_prepare(store);
    return true;
}

static bool open_to_read(struct store *store, struct error *error)
{
    if (!connect_to_file(store, SQLITE_OPEN_READONLY, error))
        return false;
    if (store->log_at_open.exists)
        disk_warn_of_network(store->path);
    if (store->was_logged_at_open && !can_make_index(store) &&
        !reconnect_without_locks(store, error))
        return false;
    return prepare_to_read(store, error);
}

static bool map_file(struct store *store, int file, struct error *error)
{
    struct stat status;
    if (fstat(file, &status) != 0 || status.st_size < SMALLEST_PAGE)
        return store_damaged(store, "it is cut off", error);
    uint8_t *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return error_no_memory(error);
    store->mapping = bytes;
    store->mapping_size = (size_t)status.st_size;
    if (bytes[HEADER_READ_VERSION] != 2)
        return true;
    console_warn("%s was copied before its recording had ended, and may lack what was in its -wal "
                 "file; to read both, put them side by side in a folder",
                 store->path);
    /* SQLite refuses memory that asks for a log. */
    if (mprotect(bytes, HEADER_SIZE, PROT_READ | PROT_WRITE) != 0)
        return error_no_memory(error);
    bytes[HEADER_WRITE_VERSION] = bytes[HEADER_READ_VERSION] = 1;
    return true;
}

static bool open_mapping(struct store *store, struct error *error)
{
    sqlite3_int64 size = (sqlite3_int64)store->mapping_size;
    if (!connect_to(store, ":memory:", SQLITE_OPEN_READONLY, error))
        return false;
    if (sqlite3_deserialize(store->db, "main", store->mapping, size, size,
                            SQLITE_DESERIALIZE_READONLY) != SQLITE_OK)
        return store_fail(store, error);
    return check_header(store, error) && prepare_to_read(store, error);
}

static bool create_if_missing(struct store *store, struct error *error)
{
    int descriptor = open(store->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    store->is_created = descriptor >= 0;
    if (store->is_created)
        close(descriptor);
    else if (errno != EEXIST)
        return error_set(error, "cannot create %s: %s; choose a folder that you can write to",
                         store->path, strerror(errno));
    return true;
}

static bool make_tables(struct store *store, struct error *error)
{
    /* A blank file has nothing to lose, and waiting for the disk would slow every first collect. */
    return store_execute(store, "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL",
                         error) &&
           schema_migrate(store, store->schema, error);
}

static bool prepare_to_append(struct store *store, struct error *error)
{
    int64_t version;
    if (!schema_recognise(store, store->schema, &version, error) ||
        (version == 0 && !make_tables(store, error)))
        return false;
    store->is_ours = true;
    store->was_older = version > 0 && version < store->schema->version;
    if (!(store->was_older ? older_rehearse_migration : log_start)(store, error))
        return false;
    /* Starting the log changes a file's header, so an older file's waits for a write to succeed. */
    store->is_log_due = store->was_older;
    /* The empty transaction proves that the file can be written, before a target is paused. */
    return store_execute(
        store, "PRAGMA secure_delete = FAST; PRAGMA cache_size = -16384; BEGIN IMMEDIATE; COMMIT",
        error);
}

bool store_is_untouched_older_file(const struct store *store)
{
    return store->is_log_due;
}

static bool has_moved(struct store *store)
{
    int moved = 0;
    sqlite3_file_control(store->db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved;
}

static bool open_to_append(struct store *store, struct error *error)
{
    bool ok;
    int tries = 0;
    if (strcmp(store->path, "-") == 0)
        return error_usage(error, "a recording is a database and cannot go to stdout; name a file");
    /* Another process may just be removing the empty file that it had created. */
    do {
        if (!create_if_missing(store, error) ||
            !connect_to_file(store, SQLITE_OPEN_READWRITE, error))
            return false;
        ok = prepare_to_append(store, error);
    } while (has_moved(store) && ++tries < MAX_TRIES);
    store->descriptor = open(sqlite3_db_filename(store->db, "main"), O_WRONLY | O_CLOEXEC);
    if (ok && store->descriptor < 0)
        return store_fail_for(store, errno, error);
    if (ok)
        disk_warn_of_network(store->path);
    return ok;
}

static bool open_temporary(struct store *store, struct error *error)
{
    return connect_to(store, "", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, error) &&
           schema_migrate(store, store->schema, error);
}

static bool allocate(const char *path, enum store_mode mode, struct store **store,
                     struct error *error)
{
    *store = calloc(1, sizeof **store);
    if (*store && ((*store)->path = strdup(path))) {
        (*store)->mode = mode;
        (*store)->descriptor = -1;
        return true;
    }
    free(*store);
    *store = NULL;
    return error_no_memory(error);
}

static bool discard(struct store **store)
{
    struct error ignored;
    store_close(*store, &ignored);
    *store = NULL;
    return false;
}

bool store_open(const char *path, enum store_mode mode, struct store **store, struct error *error)
{
    return store_open_as(path, mode, &current_schema, store, error);
}

bool store_open_as(const char *path, enum store_mode mode, const struct schema *schema,
                   struct store **store, struct error *error)
{
    if (!allocate(path, mode, store, error))
        return false;
    (*store)->schema = schema;
    bool ok = mode == STORE_READ     ? open_to_read(*store, error)
              : mode == STORE_APPEND ? open_to_append(*store, error)
                                     : open_temporary(*store, error);
    return ok || discard(store);
}

bool store_open_nameless(const char *name, int file, struct store **store, struct error *error)
{
    if (!allocate(name, STORE_READ, store, error))
        return false;
    (*store)->schema = &current_schema;
    return (map_file(*store, file, error) && open_mapping(*store, error)) || discard(store);
}

bool store_borrow(sqlite3 *db, struct store **store, struct error *error)
{
    const char *file = sqlite3_db_filename(db, "main");
    if (!allocate(file && *file ? file : "this database", STORE_READ, store, error))
        return false;
    (*store)->db = db;
    (*store)->is_borrowed = true;
    (*store)->schema = &current_schema;
    int64_t version;
    if (!schema_recognise(*store, &current_schema, &version, error))
        return discard(store);
    if (version == 0) {
        error_format(error, EXIT_FAILED, "%s is not a heapdb file; open one first", (*store)->path);
        return discard(store);
    }
    /* A host that forbids temporary views (PRAGMA query_only) gets the file's own columns. */
    if (version < current_schema.version)
        older_present_as_newest(*store, version, &(struct error){0});
    return true;
}

bool store_open_in_memory(const char *name, struct store **store, struct error *error)
{
    return allocate(name, STORE_TEMPORARY, store, error) &&
           (connect_to(*store, ":memory:", SQLITE_OPEN_READWRITE, error) || discard(store));
}

static void remove_if_unused(struct store *store)
{
    struct error ignored;
    int64_t count;
    const char *sql =
        store->is_ours ? "SELECT count(*) FROM recordings" : "SELECT count(*) FROM sqlite_schema";
    if (store_execute(store, "BEGIN EXCLUSIVE", &ignored) &&
        store_number(store, sql, NO_VALUES, &count, &ignored) && count == 0)
        unlink(store->path);
}

/* Where this fails, the recordings are as good as those of a recorder that was killed. */
static void store_checksums(struct store *store)
{
    struct error ignored;
    if (store->begun_count == 0 || !store_begin(store, &ignored))
        return;
    bool ok = true;
    for (size_t i = 0; ok && i < store->begun_count; i++)
        ok = recording_store_checksum(store, store->begun[i], &ignored);
    store_finish(store, ok, &ignored);
}

/* With an exclusive lock, the log's index stays in memory. */
static bool reconnect_alone(struct store *store, struct error *error)
{
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%s", sqlite3_db_filename(store->db, "main"));
    if (!connect_to(store, file, SQLITE_OPEN_READWRITE, error))
        return false;
    store->patience_ms = CLOSING_PATIENCE_MS;
    if (!store_execute(store, "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT", error))
        return false;
    side_file_remove(file, "-shm");
    return true;
}

static void remove_if_blank(struct store *store)
{
    struct stat status;
    if (stat(store->path, &status) == 0 && status.st_size == 0)
        unlink(store->path);
    else if (store->db)
        remove_if_unused(store);
}

static enum folding finish_appending(struct store *store, struct error *error)
{
    if (!store->is_ours) {
        if (store->is_created)
            remove_if_blank(store);
        return FOLDED;
    }
    store->is_log_due = false;
    while (store->depth > 0)
        store_rollback(store);
    store_checksums(store);
    if ((has_no_room_for_index(store) && !reconnect_alone(store, error)) ||
        !disk_reserve(store, error))
        return FAILED;
    /* The last to close removes the log. Until then, make the file itself as whole as we can. */
    if (!log_end(store))
        return log_fold_patiently(store, error);
    disk_release(store);
    if (store->is_created)
        remove_if_unused(store);
    return FOLDED;
}

/* A warning of its own, as the error of a command that had failed before says nothing of this. */
static void tidy_after_appending(const struct store *store, const char *file, enum folding folding)
{
    if (folding != FAILED || side_file_state(file, "-wal").size == 0)
        side_files_tidy_after_appending(file);
    if (folding == FOLDED || side_file_state(file, "-wal").size == 0)
        return;
    console_warn("keep %s-wal with %s, which is not whole without it %s; 'heapdb merge %s -o COPY' "
                 "makes a single file",
                 store->path, store->path,
                 folding == HELD_UP ? "while another process uses it"
                                    : "as it could not be written",
                 store->path);
}

bool store_close(struct store *store, struct error *error)
{
    if (!store)
        return true;
    enum folding folding = store->mode == STORE_APPEND ? finish_appending(store, error) : FOLDED;
    if (store->db && !store->is_borrowed) {
        char file[PATH_MAX];
        const char *name = sqlite3_db_filename(store->db, "main");
        snprintf(file, sizeof file, "%s", name ? name : "");
        /* Half a copy of the log would be worse than none. */
        sqlite3_db_config(store->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, folding == FAILED ? 1 : -1,
                          NULL);
        disconnect(store);
        if (*file && store->mode == STORE_READ && !store->mapping)
            side_files_tidy_after_reading(store, file);
        else if (store->is_ours)
            tidy_after_appending(store, file, folding);
    }
    if (store->descriptor >= 0)
        close(store->descriptor);
    if (store->mapping)
        munmap(store->mapping, store->mapping_size);
    census_forget(&store->census);
    sqlite3_free(store->snapshot_insert);
    free(store->begun);
    free(store->path);
    free(store);
    return folding != FAILED;
}
