/* The tables and columns that are meant for queries, without those that only store them. */
#ifndef HEAPDB_SQL_VOCABULARY_H
#define HEAPDB_SQL_VOCABULARY_H

#include <stddef.h>

#include "store/store.h"

struct vocabulary {
    struct vocabulary_item {
        char *table, *column;
    } * items; /* by table, then in the table's own order */
    size_t count, capacity;
};

/* Includes the user's temporary tables and views. Free the result, also on failure. */
bool vocabulary_load(struct store *store, struct vocabulary *vocabulary, struct error *error);
void vocabulary_free(struct vocabulary *vocabulary);

#endif
