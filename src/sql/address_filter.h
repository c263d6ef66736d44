/* A table's own comparisons of its address column. To SQLite no text equals a number, but JSON
 * spells an address as '0x7f3a5c012340'. So the table takes over every comparison that SQLite
 * offers it, whichever key it looks its rows up by, and reads such text as the number. */
#ifndef HEAPDB_SQL_ADDRESS_FILTER_H
#define HEAPDB_SQL_ADDRESS_FILTER_H

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_ADDRESS_TESTS = 12 };

struct address_test {
    unsigned char comparison; /* an SQLITE_INDEX_CONSTRAINT_ */
    bool is_null;
    int64_t number; /* the operand, or the integer next to it */
    int excess;     /* the sign of `number` minus the operand */
};

struct address_filter {
    struct address_test tests[MAX_ADDRESS_TESTS];
    size_t count;
    int64_t low, high; /* no address outside these passes */
    bool has_hex_text;
};

/* For xBestIndex. Asks for the operands after `argument_count` others, and lists the comparisons in
 * the plan's text. False when memory is short. */
bool address_filter_plan(sqlite3_index_info *info, int column, int argument_count);
/* For xFilter, with that text or NULL. */
void address_filter_read(struct address_filter *filter, const char *comparisons,
                         sqlite3_value **operands);
/* An address of 0 is NULL. */
bool address_filter_passes(const struct address_filter *filter, int64_t address);

#endif
