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

struct comparison {
    struct store *store;
    struct error *error;
};

static int compare_definition(void *context, int count, char **values, char **names)
{
    (void)count, (void)names;
    const struct comparison *comparison = context;
    int64_t found;
    if (!store_number(comparison->store,
                      "SELECT count(*) FROM main.sqlite_schema WHERE name = ?1 AND sql = ?2",
                      VALUES(sql_text(values[0]), sql_text(values[1])), &found, comparison->error))
        return 1;
    if (found == 1)
        return 0;
    char what[128];
    snprintf(what, sizeof what, "the definition of %s is lost or changed", values[0]);
    store_format_damage(comparison->store, what, comparison->error);
    return 1;
}

bool schema_check(struct store *store, const struct schema *schema, int64_t version,
                  struct error *error)
{
    sqlite3 *model = NULL;
    int status = sqlite3_open_v2(":memory:", &model, SQLITE_OPEN_READWRITE, NULL);
    for (int64_t i = 0; status == SQLITE_OK && i < version; i++)
        status = sqlite3_exec(model, schema->scripts[i], NULL, NULL, NULL);
    if (status == SQLITE_OK)
        status = sqlite3_exec(model,
                              "SELECT name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'",
                              compare_definition, &(struct comparison){store, error}, NULL);
    if (status != SQLITE_OK && status != SQLITE_ABORT)
        error_format(error, EXIT_FAILED, "cannot check the format of %s: %s", store_path(store),
                     sqlite3_errmsg(model));
    sqlite3_close(model);
    return status == SQLITE_OK;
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
