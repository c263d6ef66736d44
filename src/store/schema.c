#include "store/schema.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "store/query.h"

static const char *const scripts[] = {
#include "store/schema_scripts.h"
};

const struct schema current_schema = {scripts, COUNT_OF(scripts)};

static bool read_marks(struct store *store, int64_t *application_id, int64_t *version,
                       int64_t *schema_changes, struct error *error)
{
    /* In one read, as another process may be making the file. */
    if (!store_execute(store, "SAVEPOINT marks", error))
        return false;
    bool ok = store_number(store, "PRAGMA application_id", NO_VALUES, application_id, error) &&
              store_number(store, "PRAGMA user_version", NO_VALUES, version, error) &&
              store_number(store, "PRAGMA schema_version", NO_VALUES, schema_changes, error);
    sqlite3_exec(store_db(store), "RELEASE marks", NULL, NULL, NULL);
    return ok;
}

bool schema_read_version(struct store *store, const struct schema *schema, int64_t *version,
                         struct error *error)
{
    int64_t application_id, schema_changes;
    if (!read_marks(store, &application_id, version, &schema_changes, error))
        return false;
    if (application_id == 0 && *version == 0 && schema_changes == 0)
        return true;
    if (application_id != HEAPDB_APPLICATION_ID || *version < 1)
        return error_set(error, "%s is not a heapdb file; check the name", store_path(store));
    if (*version > schema->version)
        return error_set(error,
                         "%s has a newer format (%" PRId64 ") than this heapdb reads (%" PRId64
                         "); upgrade heapdb",
                         store_path(store), *version, schema->version);
    return true;
}

static bool run_missing_scripts(struct store *store, const struct schema *schema,
                                struct error *error)
{
    int64_t version;
    if (!schema_read_version(store, schema, &version, error))
        return false;
    for (; version < schema->version; version++) {
        char marks[96];
        snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %" PRId64,
                 HEAPDB_APPLICATION_ID, version + 1);
        if (!store_execute(store, schema->scripts[version], error) ||
            !store_execute(store, marks, error))
            return false;
    }
    return true;
}

bool schema_migrate(struct store *store, const struct schema *schema, struct error *error)
{
    return store_begin(store, error) &&
           store_finish(store, run_missing_scripts(store, schema, error), error);
}
