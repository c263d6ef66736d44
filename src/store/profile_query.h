/* Statements that take and give only numbers, on top of store/query.h. */
#ifndef HEAPDB_STORE_PROFILE_QUERY_H
#define HEAPDB_STORE_PROFILE_QUERY_H

#include "store/query.h"

/* SQL's NULL among numbers. Times can be negative, so UNMEASURED cannot serve. */
#define QUERY_NULL INT64_MIN

enum { QUERY_MAX_NUMBERS = 8 };

struct query_row {
    bool found;
    int64_t values[QUERY_MAX_NUMBERS]; /* all QUERY_NULL unless found */
};

static inline struct sql_value sql_nullable(int64_t number)
{
    return number == QUERY_NULL ? (struct sql_value){.type = SQLITE_NULL} : sql_integer(number);
}

/* Runs a statement of at most one row, and gives that, unless `row` is NULL. */
bool query_values(struct store *store, const char *sql, struct sql_values values,
                  struct query_row *row, struct error *error);

struct query_numbers {
    int64_t items[QUERY_MAX_NUMBERS];
    size_t count;
};

#define NUMBERS(...)                                                                               \
    (&(struct query_numbers){{__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)})

/* `numbers` is NULL for none. */
bool query_numbers(struct store *store, const char *sql, const struct query_numbers *numbers,
                   struct query_row *row, struct error *error);

/* Adds the SQL function pattern_matches(pattern, text), which follows base/pattern.h. */
bool query_add_patterns(struct store *store, struct error *error);

#endif
