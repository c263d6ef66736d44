#include "store/schema.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/array.h"
#include "store/internal.h"

static const char *const scripts[] = {
#include "store/schema_scripts.h"
};

const struct schema current_schema = {scripts, COUNT_OF(scripts)};

static bool read_version(struct store *store, const struct schema *schema, int64_t *version,
                         struct error *error)
{
    int64_t application_id, schema_changes;
    if (!store_number(store, "PRAGMA application_id", NO_VALUES, &application_id, error) ||
        !store_number(store, "PRAGMA user_version", NO_VALUES, version, error) ||
        !store_number(store, "PRAGMA schema_version", NO_VALUES, &schema_changes, error))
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

bool schema_run_scripts(struct store *store, const struct schema *schema, int64_t from_version,
                        int64_t to_version, struct error *error)
{
    for (int64_t version = from_version; version < to_version; version++) {
        char marks[96];
        snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %" PRId64,
                 HEAPDB_APPLICATION_ID, version + 1);
        if (!store_execute(store, schema->scripts[version], error) ||
            !store_execute(store, marks, error))
            return false;
    }
    return true;
}

bool schema_open_model(const struct schema *schema, int64_t version, struct store **model,
                       struct error *error)
{
    return store_open_in_memory("a model of the format", model, error) &&
           schema_run_scripts(*model, schema, 0, version, error);
}

static bool compare_definition(void *store, sqlite3_stmt *definition, struct error *error)
{
    const char *name = row_text(definition, 0);
    int64_t found;
    if (!store_number(store, "SELECT count(*) FROM main.sqlite_schema WHERE name = ?1 AND sql = ?2",
                      VALUES(sql_text(name), sql_text(row_text(definition, 1))), &found, error))
        return false;
    if (found == 1)
        return true;
    char what[128];
    snprintf(what, sizeof what, "the definition of %s is lost or changed", name);
    return store_damaged(store, what, error);
}

static bool check_definitions(struct store *store, const struct schema *schema, int64_t version,
                              struct error *error)
{
    struct store *model;
    bool ok =
        schema_open_model(schema, version, &model, error) &&
        store_each(model, "SELECT name, sql FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*'",
                   NO_VALUES, compare_definition, store, error);
    store_close(model, &(struct error){0});
    return ok;
}

bool schema_recognise(struct store *store, const struct schema *schema, int64_t *version,
                      struct error *error)
{
    /* In one read, as another process may be making or migrating the file. */
    if (!store_execute(store, "SAVEPOINT recognising", error))
        return false;
    bool ok = read_version(store, schema, version, error) &&
              (*version == 0 || check_definitions(store, schema, *version, error));
    sqlite3_exec(store_db(store), "RELEASE recognising", NULL, NULL, NULL);
    return ok;
}

static bool run_missing_scripts(struct store *store, const struct schema *schema,
                                struct error *error)
{
    int64_t version;
    return read_version(store, schema, &version, error) &&
           schema_run_scripts(store, schema, version, schema->version, error);
}

bool schema_migrate(struct store *store, const struct schema *schema, struct error *error)
{
    return store_begin(store, error) &&
           store_finish(store, run_missing_scripts(store, schema, error), error);
}
