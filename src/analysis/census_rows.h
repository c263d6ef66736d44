/* A snapshot's census, class by class. */
#ifndef HEAPDB_ANALYSIS_CENSUS_ROWS_H
#define HEAPDB_ANALYSIS_CENSUS_ROWS_H

#include "store/snapshot.h"

/* `name` is NULL for a class that the recording does not know. */
typedef bool census_visitor(void *context, const char *name, const struct class_stat *stat,
                            struct error *error);

/* Calls `visit` for each class with anything live or freed, until it fails. */
bool census_rows_visit(struct store *store, const struct snapshot *snapshot, census_visitor *visit,
                       void *context, struct error *error);

#endif
