#include "sql/vocabulary.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/query.h"

static const char table_names[] =
    "SELECT name FROM (SELECT * FROM sqlite_schema UNION ALL SELECT * FROM sqlite_temp_schema)"
    " WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    " AND name NOT IN ('snapshot_rows', 'recording_classes', 'class_changes', 'root_rows',"
    "  'chunks', 'call_blocks', 'class_layouts', 'class_fields', 'recording_checksums',"
    "  'memory_rows', 'image_paths')"
    " UNION SELECT name FROM pragma_module_list"
    "  WHERE name IN ('delegates', 'field_values', 'objects', 'refs', 'retention', 'strings')"
    " ORDER BY name";

static bool add_item(struct vocabulary *vocabulary, const char *table, const char *column,
                     struct error *error)
{
    if (!array_reserve(&vocabulary->items, &vocabulary->capacity, vocabulary->count + 1, error))
        return false;
    struct vocabulary_item *item = &vocabulary->items[vocabulary->count++];
    item->table = strdup(table);
    item->column = column ? strdup(column) : NULL;
    return (item->table && item->column) || error_no_memory(error);
}

/* A view that no longer compiles has no columns, and is no reason to fail. */
static bool add_table(void *vocabulary, sqlite3_stmt *row, struct error *error)
{
    const char *table = row_text(row, 0);
    char *sql = table ? sqlite3_mprintf("SELECT * FROM \"%w\"", table) : NULL;
    if (!sql)
        return error_no_memory(error);
    sqlite3_stmt *all = NULL;
    sqlite3_prepare_v2(sqlite3_db_handle(row), sql, -1, &all, NULL);
    sqlite3_free(sql);
    bool done = true;
    for (int i = 0; done && i < sqlite3_column_count(all); i++)
        done = add_item(vocabulary, table, sqlite3_column_name(all, i), error);
    sqlite3_finalize(all);
    return done;
}

bool vocabulary_load(struct store *store, struct vocabulary *vocabulary, struct error *error)
{
    *vocabulary = (struct vocabulary){0};
    return store_each(store, table_names, NO_VALUES, add_table, vocabulary, error);
}

void vocabulary_free(struct vocabulary *vocabulary)
{
    for (size_t i = 0; i < vocabulary->count; i++) {
        free(vocabulary->items[i].table);
        free(vocabulary->items[i].column);
    }
    free(vocabulary->items);
    *vocabulary = (struct vocabulary){0};
}
