/* The SQLite of the program that loaded the extension. */
#ifndef HEAPDB_SQL_EXTENSION_HOST_H
#define HEAPDB_SQL_EXTENSION_HOST_H

#define SQLITE_CORE /* for the table of routines, without the macros that call through it */
#include <sqlite3ext.h>

extern const sqlite3_api_routines *extension_host;

#endif
