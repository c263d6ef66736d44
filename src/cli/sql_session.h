/* SQL and dot commands, a line at a time: from an argument, a pipe or a person. */
#ifndef HEAPDB_CLI_SQL_SESSION_H
#define HEAPDB_CLI_SQL_SESSION_H

#include "report/table.h"
#include "store/store.h"

/* Stops at the first failure. With `names_lines`, its message says where. */
bool sql_session_run_script(struct store *store, enum table_format format, FILE *script,
                            bool names_lines, struct error *error);

/* Goes on after a failed query, until .quit or the end of input. */
bool sql_session_run_prompt(struct store *store, enum table_format format, struct error *error);

#endif
