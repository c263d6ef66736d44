#include "store/profile_lines.h"

bool awaited_lines_begin(struct store *store, struct error *error)
{
    /* The ring drops stacks, and a new one may get the id of a dropped one. */
    return store_execute(
        store,
        "DROP TRIGGER IF EXISTS temp.stack_dropped;"
        "DROP TABLE IF EXISTS temp.awaited_lines;"
        "CREATE TEMP TABLE awaited_lines (stack_id INTEGER, depth INTEGER, frame INTEGER,"
        "  time_ns INTEGER, PRIMARY KEY (stack_id, depth)) WITHOUT ROWID;"
        "CREATE TEMP TRIGGER stack_dropped AFTER DELETE ON main.stacks"
        "  BEGIN DELETE FROM awaited_lines WHERE stack_id = old.stack_id; END",
        error);
}

bool awaited_lines_add(struct store *store, int64_t stack_id, size_t depth, uint64_t frame,
                       int64_t time_ns, struct error *error)
{
    return query_numbers(store, "INSERT INTO awaited_lines VALUES (?, ?, ?, ?)",
                         NUMBERS(stack_id, (int64_t)depth, (int64_t)frame, time_ns), NULL, error);
}

struct settling {
    struct store *store;
    line_finder *find;
    void *context;
};

static bool settle_row(void *context, sqlite3_stmt *row, struct error *error)
{
    const struct settling *settling = context;
    int64_t stack_id = sqlite3_column_int64(row, 0), depth = sqlite3_column_int64(row, 1);
    const struct awaited_line awaited = {.frame = (uint64_t)sqlite3_column_int64(row, 2),
                                         .time_ns = sqlite3_column_int64(row, 3),
                                         .method_id = sqlite3_column_int64(row, 4)};
    struct sample_frame found = {0};
    if (!settling->find(settling->context, &awaited, &found, error))
        return false;
    if (found.file && !store_run(settling->store,
                                 "UPDATE main.frames SET file = ?, line = ?"
                                 " WHERE stack_id = ? AND depth = ?",
                                 VALUES(sql_text(found.file), sql_integer(found.line),
                                        sql_integer(stack_id), sql_integer(depth)),
                                 error))
        return false;
    return found.awaited ||
           query_numbers(settling->store,
                         "DELETE FROM awaited_lines WHERE stack_id = ? AND depth = ?",
                         NUMBERS(stack_id, depth), NULL, error);
}

bool awaited_lines_settle(struct store *store, line_finder *find, void *context,
                          struct error *error)
{
    return store_each(store,
                      "SELECT stack_id, depth, frame, a.time_ns, method_id"
                      " FROM awaited_lines a CROSS JOIN main.frames USING (stack_id, depth)"
                      " WHERE method_id IS NOT NULL",
                      NO_VALUES, settle_row, &(struct settling){store, find, context}, error);
}
