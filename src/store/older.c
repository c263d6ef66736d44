#include "store/older.h"

#include "store/internal.h"
#include "store/schema.h"

/* These two run in a model: an empty database, first of the file's version, then of the newest. */
static const char note_old_columns[] =
    "CREATE TEMP TABLE old AS SELECT t.name AS table_name, c.name AS column_name"
    " FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type IN ('table', 'view');"
    "CREATE TEMP TABLE old_indexed AS SELECT tbl_name FROM sqlite_schema"
    " WHERE type = 'index' AND sql NOT NULL;"
    "CREATE TEMP TABLE old_sql AS SELECT sql FROM sqlite_schema WHERE type = 'view'";

/* A temporary view takes a name from the user, so only what differs gets one: tables with new
 * columns, views with new columns or SQL, and the views that may be built on those views.
 *
 * With ?1, a table that has an index stays `bare`, and each view has its own copy of that table's
 * newest shape. VACUUM would take a temporary view for the table that it has to index. */
static const char write_views[] =
    "WITH RECURSIVE changed(name, sql) AS ("
    "  SELECT name, sql FROM sqlite_schema v WHERE type = 'view' AND (sql NOT IN old_sql OR EXISTS"
    "   (SELECT 1 FROM pragma_table_info(v.name) c WHERE (v.name, c.name) NOT IN old))"
    "  UNION SELECT v.name, v.sql FROM changed, sqlite_schema v"
    "   WHERE v.type = 'view' AND instr(v.sql, changed.name)),"
    " widened(name, query, is_bare) AS (SELECT t.name, printf('SELECT %s %s',"
    "  (SELECT group_concat(printf('%s\"%w\"',"
    "    iif((t.name, c.name) IN old, '', coalesce(c.dflt_value, 'NULL') || ' AS '), c.name))"
    "   FROM pragma_table_info(t.name) c),"
    "  iif(t.name IN (SELECT table_name FROM old), printf('FROM main.\"%w\"', t.name), 'WHERE 0')),"
    "  ?1 AND t.name IN old_indexed"
    "  FROM sqlite_schema t WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' AND EXISTS"
    "   (SELECT 1 FROM pragma_table_info(t.name) c WHERE (t.name, c.name) NOT IN old))"
    "SELECT printf('CREATE TEMP VIEW IF NOT EXISTS \"%w\" AS %s', name, query)"
    " FROM widened WHERE NOT is_bare"
    " UNION ALL SELECT 'CREATE TEMP VIEW IF NOT EXISTS' || coalesce("
    "  (SELECT printf(' \"%w\" AS WITH ', changed.name) ||"
    "    group_concat(printf('\"%w\" AS NOT MATERIALIZED (%s)', w.name, w.query)) ||"
    "    printf(' SELECT * FROM (%s)', substr(changed.sql, instr(changed.sql, ' AS') + 3))"
    "   FROM widened w WHERE is_bare AND instr(changed.sql, w.name)),"
    "  substr(sql, length('CREATE VIEW ')))"
    " FROM changed";

static bool create_view(void *store, sqlite3_stmt *row, struct error *error)
{
    const char *sql = row_text(row, 0);
    return sql ? store_execute(store, sql, error) : error_no_memory(error);
}

static bool create_views(struct store *store, int64_t version, struct error *error)
{
    const struct schema *schema = store->schema;
    struct store *model;
    /* On another program's connection, nothing can run `older_uncover_tables` before a VACUUM. */
    bool leaves_tables_bare = store->is_borrowed;
    bool ok = schema_open_model(schema, version, &model, error) &&
              store_execute(model, note_old_columns, error) &&
              schema_run_scripts(model, schema, version, schema->version, error) &&
              store_each(model, write_views, VALUES(sql_integer(leaves_tables_bare)), create_view,
                         store, error);
    store_close(model, &(struct error){0});
    return ok;
}

bool older_present_as_newest(struct store *store, int64_t version, struct error *error)
{
    store->presented_version = version;
    return store_begin(store, error) &&
           store_finish(store, create_views(store, version, error), error);
}

static bool add_drop(void *script, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    sqlite3_str_appendf(script, "DROP VIEW IF EXISTS temp.\"%w\";", row_text(row, 0));
    return true;
}

bool older_uncover_tables(struct store *store, struct error *error)
{
    if (!store->presented_version)
        return true;
    sqlite3_str *script = sqlite3_str_new(NULL);
    bool ok = store_each(store, "SELECT tbl_name FROM main.sqlite_schema WHERE type = 'index'",
                         NO_VALUES, add_drop, script, error);
    char *drops = sqlite3_str_finish(script);
    ok = ok && (drops ? store_execute(store, drops, error) : error_no_memory(error));
    sqlite3_free(drops);
    return ok;
}

bool older_cover_tables(struct store *store, struct error *error)
{
    return !store->presented_version || create_views(store, store->presented_version, error);
}

bool older_rehearse_migration(struct store *store, struct error *error)
{
    if (!store_begin(store, error))
        return false;
    bool ok = schema_migrate(store, store->schema, error) && verify_everything(store, error);
    store_rollback(store);
    return ok;
}

bool older_migrate(struct store *store, struct error *error)
{
    if (store->was_older && !store->is_migrated)
        store->is_migrated = schema_migrate(store, store->schema, error);
    return !store->was_older || store->is_migrated;
}
