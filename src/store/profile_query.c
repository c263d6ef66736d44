#include "store/profile_query.h"

#include "base/pattern.h"

static bool read_row(void *context, sqlite3_stmt *statement, struct error *error)
{
    (void)error;
    struct query_row *row = context;
    row->found = true;
    for (int i = 0; i < QUERY_MAX_NUMBERS && i < sqlite3_data_count(statement); i++)
        if (sqlite3_column_type(statement, i) != SQLITE_NULL)
            row->values[i] = sqlite3_column_int64(statement, i);
    return true;
}

bool query_values(struct store *store, const char *sql, struct sql_values values,
                  struct query_row *row, struct error *error)
{
    if (!row)
        return store_run(store, sql, values, error);
    row->found = false;
    for (size_t i = 0; i < QUERY_MAX_NUMBERS; i++)
        row->values[i] = QUERY_NULL;
    return store_each(store, sql, values, read_row, row, error);
}

bool query_numbers(struct store *store, const char *sql, const struct query_numbers *numbers,
                   struct query_row *row, struct error *error)
{
    struct sql_value values[QUERY_MAX_NUMBERS];
    size_t count = numbers ? numbers->count : 0;
    for (size_t i = 0; i < count; i++)
        values[i] = sql_nullable(numbers->items[i]);
    return query_values(store, sql, (struct sql_values){values, count}, row, error);
}

static void match_pattern(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count;
    const char *pattern = (const char *)sqlite3_value_text(arguments[0]);
    const char *text = (const char *)sqlite3_value_text(arguments[1]);
    sqlite3_result_int(context, pattern && text && pattern_matches(pattern, text));
}

bool query_add_patterns(struct store *store, struct error *error)
{
    return sqlite3_create_function(store_db(store), "pattern_matches", 2,
                                   SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, match_pattern, NULL,
                                   NULL) == SQLITE_OK ||
           store_fail(store, error);
}
