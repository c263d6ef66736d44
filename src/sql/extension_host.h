/* Turns each call of SQLite into a call of the program that loaded the extension, whose SQLite may
 * be linked statically. The build puts this before every source of the extension. */
#ifndef HEAPDB_SQL_EXTENSION_HOST_H
#define HEAPDB_SQL_EXTENSION_HOST_H

#include <sqlite3ext.h>

SQLITE_EXTENSION_INIT3

#endif
