/* Running a user's SQL, and printing what it gives. */
#ifndef HEAPDB_REPORT_QUERY_RESULT_H
#define HEAPDB_REPORT_QUERY_RESULT_H

#include "report/table.h"
#include "store/store.h"

/* Runs each statement in turn, up to the first that fails. */
bool query_result_print(FILE *out, struct store *store, const char *sql, enum table_format format,
                        struct error *error);

#endif
