/* What the queries of `allocs` and `allocs --live` share. In both, `a` has a stack_id and `c` is
 * its class. ?1 is the recording or snapshot, ?2 whether to keep wrappers, and ?3 and ?4 the class
 * and method as typed. */
#ifndef HEAPDB_REPORT_ALLOCATION_QUERY_H
#define HEAPDB_REPORT_ALLOCATION_QUERY_H

#include "report/allocations.h"

#define UNKNOWN "<unknown>"

#define SHOWN_FRAMES_WHERE(condition)                                                              \
    "FROM frames f LEFT JOIN methods m USING (method_id)"                                          \
    " WHERE f.stack_id = a.stack_id AND (?2 OR m.is_wrapper IS NOT 1)" condition                   \
    " ORDER BY f.depth"
#define CLASS "c.class"
#define METHOD "(SELECT m.name " SHOWN_FRAMES_WHERE("") " LIMIT 1)"
/* A line for each frame: its method, and then the text of that SQL. */
#define STACK_WITH(suffix)                                                                         \
    "(SELECT group_concat(name, char(10)) FROM (SELECT replace(coalesce(m.name, '" UNKNOWN "')"    \
    " || " suffix ", char(10), '\\n') AS name " SHOWN_FRAMES_WHERE("") "))"
#define STACK_WITH_LINES                                                                           \
    STACK_WITH("coalesce(' (' || file_name(f.file) || ':' || f.line || ')', '')")
#define IS_CHOSEN                                                                                  \
    "(?3 IS NULL OR is_chosen(c.class)) AND (?4 IS NULL OR EXISTS"                                 \
    " (SELECT 1 FROM frames f JOIN methods m USING (method_id)"                                    \
    "  WHERE f.stack_id = a.stack_id AND pattern_matches(?4, m.name)))"

/* Prepares such a query and binds it. The caller finalizes it. */
bool allocation_query_prepare(struct store *store, const char *sql, int64_t id,
                              const struct allocations_options *options, sqlite3_stmt **rows,
                              struct error *error);

/* A column's name, with NULL spelled out for people. */
const char *allocation_query_name(sqlite3_stmt *row, int column, enum table_format format);
/* The lines of STACK_WITH, for people. */
void allocation_query_print_stack(FILE *out, const char *stack);

/* A line in `out`; or for NULL, a warning on stderr. */
void allocation_query_warn(FILE *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Warns so where the runtime's way of sampling may have skewed the recording's estimates. */
bool allocation_query_warn_of_skew(FILE *out, struct store *store, int64_t recording_id,
                                   struct error *error);

#endif
