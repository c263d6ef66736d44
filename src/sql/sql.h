/* The virtual tables and functions that complete the SQL contract in doc/sql.md. */
#ifndef HEAPDB_SQL_SQL_H
#define HEAPDB_SQL_SQL_H

#include "store/store.h"

bool sql_register(struct store *store, struct error *error);

#endif
