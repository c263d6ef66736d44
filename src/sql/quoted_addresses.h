/* JSON spells an address as text, so people paste it with quotes: WHERE address = '0x7f3a5c012340'.
 * To SQLite no text equals a number. A table can forgive that only in the comparisons that a plan
 * hands to it (sql/address_filter.h), so where we have the statement, the quotes are taken out. */
#ifndef HEAPDB_SQL_QUOTED_ADDRESSES_H
#define HEAPDB_SQL_QUOTED_ADDRESSES_H

#include "store/store.h"

/* In the first statement of `sql`, turns into spaces the quotes of each hex number that is compared
 * with a column named address. Does nothing where the user may have made such a column of text. */
bool quoted_addresses_unquote(struct store *store, char *sql, struct error *error);

#endif
