/* The rows of a recording outside its snapshots, and their checksum. */
#include <inttypes.h>
#include <stdio.h>

#include "store/checksum.h"
#include "store/internal.h"

#define OF_RECORDING "recording_id = ?1"

const struct recording_table recording_tables[] = {
    {"metadata", OF_RECORDING, false},
    {"checkpoints", OF_RECORDING, true},
    {"methods", OF_RECORDING, true},
    {"code_ranges", OF_RECORDING, true},
    {"stacks", OF_RECORDING, true},
    {"frames", "stack_id IN (SELECT stack_id FROM stacks WHERE " OF_RECORDING ")", true},
    {"allocation_samples", OF_RECORDING, true},
    {"profile_losses", OF_RECORDING, true},
    {0},
};

bool recording_table_select(struct store *store, const struct recording_table *table,
                            int64_t recording_id, sqlite3_stmt **rows, struct error *error)
{
    char sql[256];
    snprintf(sql, sizeof sql, "SELECT * FROM main.%s WHERE %s", table->name, table->rows);
    if (!store_compile(store, sql, rows, error))
        return false;
    sqlite3_bind_int64(*rows, 1, recording_id);
    return true;
}

static uint32_t row_checksum(sqlite3_stmt *row)
{
    uint32_t checksum = 0;
    for (int i = 0; i < sqlite3_column_count(row); i++)
        checksum = sqlite3_column_type(row, i) == SQLITE_INTEGER
                       ? CHECKSUM_OF(checksum, sqlite3_column_int64(row, i))
                       : checksum_text(checksum, row_text(row, i));
    return checksum;
}

static bool add_table(struct store *store, const struct recording_table *table,
                      int64_t recording_id, uint32_t *checksum, struct error *error)
{
    sqlite3_stmt *rows;
    if (!recording_table_select(store, table, recording_id, &rows, error))
        return false;
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW)
        *checksum += row_checksum(rows);
    bool ok = status == SQLITE_DONE || store_fail(store, error);
    sqlite3_finalize(rows);
    return ok;
}

static bool work_out_checksum(struct store *store, int64_t recording_id, uint32_t *checksum,
                              struct error *error)
{
    static const struct recording_table own_row = {"recordings", OF_RECORDING, true};
    /* Each has its own checksum, but that cannot tell when a whole layout is lost. */
    static const struct recording_table layouts = {"class_layouts", OF_RECORDING, true};
    *checksum = 0;
    for (const struct recording_table *table = recording_tables; table->name; table++)
        if (table->is_checked && !add_table(store, table, recording_id, checksum, error))
            return false;
    return add_table(store, &own_row, recording_id, checksum, error) &&
           add_table(store, &layouts, recording_id, checksum, error);
}

bool recording_store_checksum(struct store *store, int64_t recording_id, struct error *error)
{
    uint32_t checksum;
    return work_out_checksum(store, recording_id, &checksum, error) &&
           store_run(store,
                     "INSERT OR REPLACE INTO recording_checksums"
                     " SELECT recording_id, ?2 FROM recordings WHERE " OF_RECORDING,
                     VALUES(sql_integer(recording_id), sql_integer(checksum)), error);
}

static bool verify_recording(void *store, sqlite3_stmt *row, struct error *error)
{
    int64_t recording_id = sqlite3_column_int64(row, 0);
    uint32_t checksum;
    if (!work_out_checksum(store, recording_id, &checksum, error))
        return false;
    if (checksum == sqlite3_column_int64(row, 1))
        return true;
    char what[96];
    snprintf(what, sizeof what, "the rows of recording %" PRId64 " fail their checksum",
             recording_id);
    return store_damaged(store, what, error);
}

bool recording_verify_all(struct store *store, struct error *error)
{
    return store_each(store, "SELECT recording_id, checksum FROM recording_checksums", NO_VALUES,
                      verify_recording, store, error);
}
