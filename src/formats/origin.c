#include "formats/origin.h"

#include <stdio.h>

bool origin_load(struct store *store, int64_t recording_id, struct origin *origin,
                 struct error *error)
{
    sqlite3_stmt *query;
    if (!store_prepare(store,
                       "SELECT pid, round((julianday(started_at) - 2440587.5) * 86400000) * 1e6, "
                       "(SELECT value FROM metadata "
                       " WHERE recording_id = ?1 AND key = 'command_line') "
                       "FROM recordings WHERE recording_id = ?1",
                       &query, error))
        return false;
    sqlite3_bind_int64(query, 1, recording_id);
    *origin = (struct origin){0};
    int status = sqlite3_step(query);
    if (status == SQLITE_ROW) {
        const char *command_line = (const char *)sqlite3_column_text(query, 2);
        origin->pid = sqlite3_column_int64(query, 0);
        origin->started_unix_ns = sqlite3_column_int64(query, 1);
        snprintf(origin->command_line, sizeof origin->command_line, "%s",
                 command_line ? command_line : "");
    }
    bool ok = status == SQLITE_ROW || status == SQLITE_DONE || store_fail(store, error);
    sqlite3_finalize(query);
    return ok;
}
