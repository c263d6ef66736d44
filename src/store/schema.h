/* Format versions: making a file and recognising one. For older files, see store/older.h. */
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

/* `*version` is 0 for a blank database. Refuses a foreign file, a version beyond the schema's, and
 * a file whose tables, indexes and views are not those of its version: a view could run for ever,
 * or give other numbers. Additions are left alone, as nothing reads them. */
bool schema_recognise(struct store *store, const struct schema *schema, int64_t *version,
                      struct error *error);
/* An empty store in memory, of that version. Close it, also on failure. */
bool schema_open_model(const struct schema *schema, int64_t version, struct store **model,
                       struct error *error);
bool schema_run_scripts(struct store *store, const struct schema *schema, int64_t from_version,
                        int64_t to_version, struct error *error);
/* Runs the scripts that the file lacks, all or none. */
bool schema_migrate(struct store *store, const struct schema *schema, struct error *error);

#endif
