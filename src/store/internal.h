/* What the files of src/store share with each other alone. */
#ifndef HEAPDB_STORE_INTERNAL_H
#define HEAPDB_STORE_INTERNAL_H

#include <time.h>

#include "store/census.h"
#include "store/classes.h"
#include "store/live_samples.h"
#include "store/process_memory.h"
#include "store/query.h"
#include "store/verify.h"

enum { KEPT_STATEMENT_CAPACITY = 64 };

/* How long to wait for another process's lock. */
enum {
    WRITER_PATIENCE_MS = 10 * 60 * 1000, /* another recorder may be storing a huge snapshot */
    READER_PATIENCE_MS = 60 * 1000,
    CLOSING_PATIENCE_MS = 300,
    FOLDING_PATIENCE_MS = 1000,
};

struct kept_statement {
    const char *sql;
    sqlite3_stmt *statement;
};

/* The state of a file's write-ahead log. */
struct log_state {
    bool exists;
    int64_t size;
    struct timespec changed;
};

struct store {
    sqlite3 *db;
    char *path;
    /* Of a file that is appended to, else -1. Closing it drops SQLite's locks, so it goes last. */
    int descriptor;
    void *mapping; /* of a nameless file, which SQLite takes for memory; else NULL */
    size_t mapping_size;
    enum store_mode mode;
    const struct schema *schema;
    int patience_ms; /* for another process's lock */
    bool is_borrowed, is_created, is_ours;
    int64_t presented_version; /* of a file that is read with an older format; else 0 */
    bool was_older;            /* opened to append, with an older format */
    bool is_migrated;          /* since then, and no rollback can have undone it */
    bool is_log_due;           /* after the next commit */
    struct log_state log_at_open;
    bool was_logged_at_open; /* the header asked for a write-ahead log */
    unsigned depth;          /* of nested `store_begin` calls */
    struct kept_statement kept[KEPT_STATEMENT_CAPACITY];
    size_t kept_count;
    char *snapshot_insert; /* SQL, made on first use */
    struct census_state census;
    int64_t *begun; /* the recordings that get a checksum on close */
    size_t begun_count, begun_capacity;
    size_t begun_before;                    /* the count when the outermost transaction began */
    unsigned touched_parts, verified_parts; /* of `enum file_part` */
};

/* A table with rows of one recording, other than its snapshots. */
struct recording_table {
    const char *name;
    const char *rows; /* the condition for those of recording ?1 */
    /* The columns that the recording's checksum covers by position, which never change once they
     * are released. NULL when it leaves the table out. */
    const char *sealed_columns;
};

/* Those that others refer to come first. Ended by a NULL name. */
extern const struct recording_table recording_tables[];

/* The table's rows of one recording. The caller finalizes the statement. */
bool recording_table_select(struct store *store, const struct recording_table *table,
                            int64_t recording_id, sqlite3_stmt **rows, struct error *error);
bool recording_store_checksum(struct store *store, int64_t recording_id, struct error *error);
bool recording_verify_all(struct store *store, struct error *error);

/* All plain rows, whatever the cache says. Call it within a transaction. */
bool verify_everything(struct store *store, struct error *error);
/* Makes `store_prepare` check the parts that a statement reads. */
void verify_on_prepare(struct store *store);
/* `store_prepare` without those checks. */
bool store_compile(struct store *store, const char *sql, sqlite3_stmt **statement,
                   struct error *error);

/* Has no tables. */
bool store_open_in_memory(const char *name, struct store **store, struct error *error);
/* A busy handler, for a store: sleeps and is true, until its patience has run out. */
int store_wait_for_lock(void *context, int tries);
/* `store_fail` for an errno. */
bool store_fail_for(const struct store *store, int cause, struct error *error);
void store_forget_statements(struct store *store);
void store_defend(sqlite3 *db);

/* `file` is an absolute path. */
struct log_state side_file_state(const char *file, const char *suffix);
void side_file_remove(const char *file, const char *suffix);
bool side_files_can_be_made(const char *file);
void side_files_settle(const char *file, const char *sql);
void side_files_tidy_after_appending(const char *file);
void side_files_tidy_after_reading(const struct store *store, const char *file);

/* Whether the first columns are NULL or integers from 0 up. Damage can change a value's type, and
 * SQLite would then convert it for us but not for a query. */
bool row_has_figures(sqlite3_stmt *row, int column_count);

/* A row of `snapshot_rows`. */
struct snapshot_row {
    struct snapshot snapshot;
    int64_t census_checksum, roots_checksum, chunks_checksum;
    int64_t live_samples_checksum; /* UNMEASURED when `live_sample_count` is */
    int64_t memory_checksum;       /* UNMEASURED when it has no rows in `memory_rows` */
    struct process_figures figures;
};

struct snapshot_row snapshot_row_blank(void);
bool snapshot_row_get(struct store *store, int64_t snapshot_id, struct snapshot_row *row,
                      struct error *error);
bool snapshot_row_insert(struct store *store, const struct snapshot_row *row, struct error *error);
typedef bool snapshot_row_visitor(void *context, const struct snapshot_row *row,
                                  struct error *error);
bool snapshot_row_each(struct store *store, snapshot_row_visitor *visit, void *context,
                       struct error *error);
/* Says that a part of the snapshot is damaged, unless a ring has dropped it meanwhile. False. */
bool snapshot_damaged(struct store *store, int64_t snapshot_id, const char *part,
                      struct error *error);

/* Adds to `*checksum` unless the root is there already. */
bool root_insert(struct store *store, int64_t snapshot_id, const struct root *root,
                 uint32_t *checksum, struct error *error);

struct live_sample_sums {
    int64_t count;
    uint32_t checksum;
};

bool live_sample_is_possible(const struct live_sample *sample, int64_t object_count);
/* Adds to the sums unless the object has a sample already. */
bool live_sample_insert(struct store *store, int64_t snapshot_id, const struct live_sample *sample,
                        struct live_sample_sums *sums, struct error *error);

/* `memory` is settled. Its `figures` go into the snapshot's row, and come from there. */
bool memory_rows_insert(struct store *store, int64_t snapshot_id,
                        const struct process_memory *memory, int64_t *checksum,
                        struct error *error);
bool memory_rows_read(struct store *store, const struct snapshot_row *row,
                      struct process_memory *memory, struct error *error);

uint32_t class_name_checksum(const struct class_name *class);
uint32_t class_layout_checksum(uint32_t class_id, const struct class_layout *layout);

#endif
