/* Running SQL with bound values: store_run(store, "... ?1 ...", VALUES(sql_integer(id)), error). */
#ifndef HEAPDB_STORE_QUERY_H
#define HEAPDB_STORE_QUERY_H

#include <stddef.h>

#include "store/store.h"

struct sql_value {
    int type; /* SQLITE_INTEGER, SQLITE_TEXT, SQLITE_BLOB or SQLITE_NULL */
    int64_t number;
    const void *bytes;
    size_t size; /* of a blob */
};

struct sql_values {
    const struct sql_value *items;
    size_t count;
};

#define VALUES(...)                                                                                \
    ((struct sql_values){(const struct sql_value[]){__VA_ARGS__},                                  \
                         sizeof((const struct sql_value[]){__VA_ARGS__}) /                         \
                             sizeof(struct sql_value)})
#define NO_VALUES ((struct sql_values){0})

static inline struct sql_value sql_integer(int64_t number)
{
    return (struct sql_value){.type = SQLITE_INTEGER, .number = number};
}

static inline struct sql_value sql_figure(int64_t figure)
{
    return (struct sql_value){.type = figure < 0 ? SQLITE_NULL : SQLITE_INTEGER, .number = figure};
}

static inline struct sql_value sql_text(const char *text)
{
    return (struct sql_value){.type = text ? SQLITE_TEXT : SQLITE_NULL, .bytes = text};
}

static inline struct sql_value sql_blob(const void *bytes, size_t size)
{
    return (struct sql_value){.type = SQLITE_BLOB, .bytes = bytes, .size = size};
}

static inline int64_t row_figure(sqlite3_stmt *row, int column)
{
    return sqlite3_column_type(row, column) == SQLITE_NULL ? UNMEASURED
                                                           : sqlite3_column_int64(row, column);
}

static inline const char *row_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column);
}

typedef bool row_visitor(void *context, sqlite3_stmt *row, struct error *error);

/* In these three, `sql` is a string constant: its statement is kept under its address. */
bool store_each(struct store *store, const char *sql, struct sql_values values, row_visitor *visit,
                void *context, struct error *error);
bool store_run(struct store *store, const char *sql, struct sql_values values, struct error *error);
/* The first column of the only row; UNMEASURED for NULL or no row. */
bool store_number(struct store *store, const char *sql, struct sql_values values, int64_t *number,
                  struct error *error);

/* "INSERT INTO table (column, ...) VALUES (?, ...)" for `sqlite3_free` to end; NULL when memory is
 * short. The second takes the columns of a query. */
char *store_insert_sql(const char *table, const char *const *columns, size_t count);
char *store_insert_sql_for(const char *table, sqlite3_stmt *rows);

#endif
