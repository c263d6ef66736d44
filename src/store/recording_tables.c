/* The rows of a recording outside its snapshots, and their checksum. */
#include <inttypes.h>
#include <stdio.h>

#include "store/checksum.h"
#include "store/internal.h"

#define OF_RECORDING "recording_id = ?1"

const struct recording_table recording_tables[] = {
    {"metadata", OF_RECORDING, NULL}, /* for users to change */
    {"checkpoints", OF_RECORDING, "recording_id,name,time_ns"},
    {"methods", OF_RECORDING,
     "method_id,recording_id,name,signature,module,token,is_wrapper,is_dynamic,is_collectible,"
     "ended_ns"},
    {"code_ranges", OF_RECORDING,
     "range_id,recording_id,method_id,start,size,kind,loaded_ns,unloaded_ns,known_from_ns,"
     "known_until_ns,il_map"},
    {"stacks", OF_RECORDING, "stack_id,recording_id,hash"},
    {"frames", "stack_id IN (SELECT stack_id FROM stacks WHERE " OF_RECORDING ")",
     "stack_id,depth,method_id,address,time_ns"},
    {"allocation_samples", OF_RECORDING,
     "recording_id,time_ns,class_id,stack_id,count,bytes,is_estimate"},
    {"profile_losses", OF_RECORDING, "recording_id,cause,time_ns,count,bytes,code_events"},
    {0},
};

/* Frees `sql`, which may be NULL for lack of memory. */
static bool select_rows(struct store *store, char *sql, int64_t recording_id, sqlite3_stmt **rows,
                        struct error *error)
{
    bool ok = sql ? store_compile(store, sql, rows, error) : error_no_memory(error);
    sqlite3_free(sql);
    if (ok)
        sqlite3_bind_int64(*rows, 1, recording_id);
    return ok;
}

bool recording_table_select(struct store *store, const struct recording_table *table,
                            int64_t recording_id, sqlite3_stmt **rows, struct error *error)
{
    return select_rows(store,
                       sqlite3_mprintf("SELECT * FROM %s WHERE %s", table->name, table->rows),
                       recording_id, rows, error);
}

/* A table's columns as its checksum reads them: the sealed ones, then those of later formats. */
struct column_list {
    sqlite3_str *sql;
    int sealed_count; /* 0 when the file is too old to have the table */
};

static bool list_column(void *context, sqlite3_stmt *column, struct error *error)
{
    (void)error;
    struct column_list *list = context;
    const char *name = row_text(column, 0);
    if (sqlite3_column_int(column, 2))
        list->sealed_count++;
    else
        sqlite3_str_appendf(list->sql, ", iif(\"%w\" IS (%s), NULL, quote(\"%w\")) AS \"%w\"", name,
                            row_text(column, 1), name, name);
    return true;
}

/* A later column counts by its name, and only where it differs from its default. So a row has the
 * same checksum before and after a migration. */
static uint32_t row_checksum(sqlite3_stmt *row, int sealed_count)
{
    uint32_t checksum = 0;
    for (int i = 0; i < sealed_count; i++)
        checksum = sqlite3_column_type(row, i) == SQLITE_INTEGER
                       ? CHECKSUM_OF(checksum, sqlite3_column_int64(row, i))
                       : checksum_text(checksum, row_text(row, i));
    for (int i = sealed_count; i < sqlite3_column_count(row); i++)
        if (row_text(row, i))
            checksum = checksum_text(checksum_text(checksum, sqlite3_column_name(row, i)),
                                     row_text(row, i));
    return checksum;
}

static bool add_rows(struct store *store, sqlite3_stmt *rows, int sealed_count, uint32_t *checksum,
                     struct error *error)
{
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW)
        *checksum += row_checksum(rows, sealed_count);
    bool ok = status == SQLITE_DONE || store_fail(store, error);
    sqlite3_finalize(rows);
    return ok;
}

static bool add_table(struct store *store, const struct recording_table *table,
                      int64_t recording_id, uint32_t *checksum, struct error *error)
{
    struct column_list list = {.sql = sqlite3_str_new(NULL)};
    sqlite3_str_appendf(list.sql, "SELECT %s", table->sealed_columns);
    bool ok = store_each(store,
                         "SELECT name, coalesce(dflt_value, 'NULL'),"
                         " instr(',' || ?2 || ',', ',' || name || ',')"
                         " FROM pragma_table_info(?1, 'main')",
                         VALUES(sql_text(table->name), sql_text(table->sealed_columns)),
                         list_column, &list, error);
    sqlite3_str_appendf(list.sql, " FROM main.%s WHERE %s", table->name, table->rows);
    char *sql = sqlite3_str_finish(list.sql);
    if (!ok || list.sealed_count == 0) {
        sqlite3_free(sql);
        return ok;
    }
    sqlite3_stmt *rows;
    return select_rows(store, sql, recording_id, &rows, error) &&
           add_rows(store, rows, list.sealed_count, checksum, error);
}

static bool work_out_checksum(struct store *store, int64_t recording_id, uint32_t *checksum,
                              struct error *error)
{
    static const struct recording_table own_row = {
        "recordings", OF_RECORDING,
        "recording_id,pid,process_key,started_at,clock_origin_ns,clock_frequency,ended_by,"
        "started_unix_ns"};
    /* Each has its own checksum, but that cannot tell when a whole layout is lost. */
    static const struct recording_table layouts = {
        "class_layouts", OF_RECORDING, "recording_id,class_id,array_start,element_size,checksum"};
    *checksum = 0;
    for (const struct recording_table *table = recording_tables; table->name; table++)
        if (table->sealed_columns && !add_table(store, table, recording_id, checksum, error))
            return false;
    return add_table(store, &own_row, recording_id, checksum, error) &&
           add_table(store, &layouts, recording_id, checksum, error);
}

bool recording_store_checksum(struct store *store, int64_t recording_id, struct error *error)
{
    uint32_t checksum;
    return work_out_checksum(store, recording_id, &checksum, error) &&
           store_run(store,
                     "INSERT OR REPLACE INTO recording_checksums (recording_id, checksum)"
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
