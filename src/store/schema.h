/* Format versions: making a file, recognising one, and bringing an older one up to date. */
#ifndef HEAPDB_STORE_SCHEMA_H
#define HEAPDB_STORE_SCHEMA_H

#include "store/store.h"

enum { HEAPDB_APPLICATION_ID = 0x48454150 }; /* "HEAP" */

struct schema {
    const char *const *scripts; /* `scripts[n]` takes a file from version n to n + 1 */
    int64_t version;
};

/* The SQL of schema/. */
extern const struct schema current_schema;

/* `store_open` for a heapdb whose format is `schema`. */
bool store_open_as(const char *path, enum store_mode mode, const struct schema *schema,
                   struct store **store, struct error *error);

/* 0 for a blank database. Refuses a foreign file and a version beyond the schema's. */
bool schema_read_version(struct store *store, const struct schema *schema, int64_t *version,
                         struct error *error);
/* Refuses a file whose tables, indexes and views are not those of its version: a view could run
 * for ever, or give other numbers. Additions are left alone, as nothing reads them. */
bool schema_check(struct store *store, const struct schema *schema, int64_t version,
                  struct error *error);
/* Runs the scripts that the file lacks, all or none. */
bool schema_migrate(struct store *store, const struct schema *schema, struct error *error);

#endif
