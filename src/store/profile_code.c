#include "store/profile_code.h"

#include "base/array.h"
#include "store/older.h"

/* What only matters while the agent is connected stays out of the file. */
static const char working_tables[] =
    "DROP TABLE IF EXISTS temp.agent_methods;"
    "DROP TABLE IF EXISTS temp.live_code;"
    "CREATE TEMP TABLE agent_methods (number INTEGER PRIMARY KEY, method_id INTEGER, key INTEGER,"
    "  owner INTEGER, is_mortal INTEGER, unloaded_ns INTEGER);"
    "CREATE INDEX temp.agent_methods_by_key ON agent_methods (key);"
    "CREATE INDEX temp.agent_methods_by_owner ON agent_methods (owner);"
    "CREATE INDEX temp.agent_methods_dead ON agent_methods (unloaded_ns);"
    "CREATE TEMP TABLE live_code (start INTEGER PRIMARY KEY, size INTEGER, range_id INTEGER,"
    "  number INTEGER, key INTEGER, method_owner INTEGER, owner INTEGER, is_mortal INTEGER);"
    "CREATE INDEX temp.live_code_by_key ON live_code (key);"
    "CREATE INDEX temp.live_code_by_method_owner ON live_code (method_owner);"
    "CREATE INDEX temp.live_code_by_owner ON live_code (owner);";

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static int64_t or_null(int64_t number)
{
    return number ? number : QUERY_NULL;
}

/* Ranges that are alive at one time never overlap, so the nearest live one at or below the address
 * decides. Each start is visited once, however often it was used. */
bool code_map_find(struct store *store, int64_t recording_id, int64_t address, int64_t time_ns,
                   struct code_match *match, struct error *error)
{
    *match = (struct code_match){.method_id = QUERY_NULL};
    for (int64_t probe = address; probe >= 0;) {
        struct query_row row;
        if (!query_numbers(store,
                           "SELECT start, size, known_from_ns, known_until_ns, method_id"
                           " FROM code_ranges"
                           " WHERE recording_id = ?1 AND (start, known_from_ns) <= (?2, ?3)"
                           " ORDER BY start DESC, known_from_ns DESC, range_id DESC LIMIT 1",
                           NUMBERS(recording_id, probe, time_ns), &row, error))
            return false;
        int64_t start = row.values[0], size = row.values[1], from_ns = row.values[2];
        int64_t until_ns = row.values[3] == QUERY_NULL ? INT64_MAX : row.values[3];
        if (start < 0 || start > probe || address - start >= WIRE_MAX_CODE_SIZE)
            break;
        if (from_ns <= time_ns && time_ns < until_ns) {
            if (address - start < size)
                *match = (struct code_match){row.values[4], from_ns, until_ns};
            break;
        }
        probe = from_ns > time_ns && start < probe ? start : start - 1;
    }
    return true;
}

bool code_map_begin(struct code_map *map, struct store *store, int64_t recording_id,
                    struct error *error)
{
    *map =
        (struct code_map){.store = store, .recording_id = recording_id, .followed_ns = QUERY_NULL};
    return store_execute(store, working_tables, error);
}

static int64_t last_row_id(const struct code_map *map)
{
    return sqlite3_last_insert_rowid(store_db(map->store));
}

bool code_map_add_method(struct code_map *map, const struct code_method *method,
                         struct error *error)
{
    bool is_dynamic = method->flags & METHOD_IS_DYNAMIC;
    bool is_collectible = method->flags & METHOD_IS_COLLECTIBLE;
    struct sql_values values = VALUES(
        sql_integer(map->recording_id), method->name, method->signature, method->module,
        sql_nullable(or_null(method->token)), sql_integer((method->flags & METHOD_IS_WRAPPER) != 0),
        sql_integer(is_dynamic), sql_integer(is_collectible));
    return older_migrate(map->store, error) &&
           query_values(map->store,
                        "INSERT INTO methods (recording_id, name, signature, module, token,"
                        "  is_wrapper, is_dynamic, is_collectible)"
                        " VALUES (?, CAST(? AS TEXT), nullif(CAST(? AS TEXT), ''),"
                        "  nullif(CAST(? AS TEXT), ''), ?, ?, ?, ?)",
                        values, NULL, error) &&
           query_numbers(map->store, "REPLACE INTO agent_methods VALUES (?, ?, ?, ?, ?, NULL)",
                         NUMBERS(method->number, last_row_id(map), or_null(method->key),
                                 or_null(method->owner), is_dynamic || is_collectible),
                         NULL, error);
}

/* Ends the live ranges that the new one overlaps, whose unloads we were not told of. */
static bool displace(struct code_map *map, const struct code_range *range, bool *is_known,
                     struct error *error)
{
    for (;;) {
        struct query_row row;
        if (!query_numbers(map->store,
                           "SELECT start, size, range_id, number FROM live_code"
                           " WHERE start < ? ORDER BY start DESC LIMIT 1",
                           NUMBERS(range->start + range->size), &row, error))
            return false;
        int64_t start = row.values[0], size = row.values[1];
        if (!row.found || start + size <= range->start)
            return true;
        *is_known = start == range->start && row.values[3] == range->method_number;
        if (*is_known)
            return true;
        map->longest_dead = later(map->longest_dead, size);
        if (!query_numbers(map->store,
                           "UPDATE code_ranges SET known_until_ns = ? WHERE range_id = ?",
                           NUMBERS(range->time_ns, row.values[2]), NULL, error) ||
            !query_numbers(map->store, "DELETE FROM live_code WHERE start = ?", NUMBERS(start),
                           NULL, error))
            return false;
    }
}

/* A list can be out of date when it comes, so it only fills in where nothing else is known. */
static bool overlaps_known_code(struct code_map *map, const struct code_range *range,
                                bool *overlaps, struct error *error)
{
    struct query_row row;
    if (!query_numbers(map->store,
                       "SELECT (SELECT start + size > ?2 FROM live_code WHERE start < ?2 + ?3"
                       "  ORDER BY start DESC LIMIT 1) OR EXISTS (SELECT 1 FROM code_ranges"
                       "  WHERE recording_id = ?1 AND start > ?2 - ?4 AND start < ?2 + ?3"
                       "  AND start + size > ?2)",
                       NUMBERS(map->recording_id, range->start, range->size, map->longest_dead),
                       &row, error))
        return false;
    *overlaps = row.values[0] == 1;
    return true;
}

/* Code that was not seen loading is older than our following. */
static int64_t listed_since(const struct code_map *map, const struct code_range *range,
                            bool is_mortal)
{
    if (map->followed_ns == QUERY_NULL)
        return range->time_ns;
    return is_mortal || map->followed_ns < 0 ? map->followed_ns : 0;
}

static bool name_waiting_frames(struct code_map *map, const struct code_range *range,
                                int64_t method_id, int64_t from_ns, struct error *error)
{
    int64_t end = range->start + range->size;
    /* A later sample with the same addresses may mean other code: it must not find this stack. */
    if (!query_numbers(map->store,
                       "UPDATE stacks SET hash = NULL WHERE +recording_id = ?1 AND stack_id IN"
                       " (SELECT stack_id FROM frames"
                       "  WHERE address >= ?2 AND address < ?3 AND time_ns >= ?4)",
                       NUMBERS(map->recording_id, range->start, end, from_ns), NULL, error))
        return false;
    return sqlite3_changes(store_db(map->store)) == 0 ||
           query_numbers(map->store,
                         "UPDATE frames SET method_id = ?5, address = NULL, time_ns = NULL"
                         " WHERE address >= ?2 AND address < ?3 AND time_ns >= ?4 AND ?1 ="
                         " (SELECT recording_id FROM stacks s WHERE s.stack_id = frames.stack_id)",
                         NUMBERS(map->recording_id, range->start, end, from_ns, method_id), NULL,
                         error);
}

static bool insert_range(struct code_map *map, const struct code_range *range, int64_t method_id,
                         int64_t from_ns, struct error *error)
{
    static const char *const kinds[CODE_KIND_COUNT] = {NULL, "jit", "precompiled", "stub"};
    struct sql_values values =
        VALUES(sql_integer(map->recording_id), sql_integer(method_id), sql_integer(range->start),
               sql_integer(range->size), sql_text(kinds[range->kind]),
               sql_nullable(range->is_listed ? QUERY_NULL : range->time_ns), sql_integer(from_ns));
    return query_values(map->store,
                        "INSERT INTO code_ranges (recording_id, method_id, start, size, kind,"
                        "  loaded_ns, known_from_ns) VALUES (?, ?, ?, ?, ?, ?, ?)",
                        values, NULL, error);
}

bool code_map_add_range(struct code_map *map, const struct code_range *range, struct error *error)
{
    struct query_row method;
    if (!query_numbers(map->store,
                       "SELECT method_id, key, owner, is_mortal FROM agent_methods"
                       " WHERE number = ? AND unloaded_ns IS NULL",
                       NUMBERS(range->method_number), &method, error))
        return false;
    int64_t method_id = method.values[0], key = method.values[1];
    bool is_mortal = method.values[3] == 1 || range->owner != 0, is_known = false;
    if (!(range->is_listed ? overlaps_known_code : displace)(map, range, &is_known, error))
        return false;
    if (is_known || !method.found)
        return true;
    int64_t from_ns = range->is_listed ? listed_since(map, range, is_mortal) : range->time_ns;
    return insert_range(map, range, method_id, from_ns, error) &&
           query_numbers(map->store, "INSERT INTO live_code VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                         NUMBERS(range->start, range->size, last_row_id(map), range->method_number,
                                 key, method.values[2], or_null(range->owner), is_mortal),
                         NULL, error) &&
           name_waiting_frames(map, range, method_id, from_ns, error);
}

bool code_map_set_il_map(struct code_map *map, int64_t start, const char *json, struct error *error)
{
    struct sql_values values = VALUES(sql_text(json), sql_integer(start));
    return query_values(map->store,
                        "UPDATE code_ranges SET il_map = ? WHERE il_map IS NULL"
                        " AND range_id = (SELECT range_id FROM live_code WHERE start = ?)",
                        values, NULL, error);
}

#define UNLOADED_CODE "FROM live_code WHERE key = ?1 OR method_owner = ?1 OR owner = ?1"
#define UNLOADED_METHODS "WHERE (key = ?1 OR owner = ?1)"

bool code_map_unload(struct code_map *map, int64_t key_or_owner, int64_t time_ns,
                     struct error *error)
{
    static const char *const steps[] = {
        ("UPDATE code_ranges SET unloaded_ns = ?2, known_until_ns = ?2"
         " WHERE range_id IN (SELECT range_id " UNLOADED_CODE ")"),
        ("UPDATE methods SET ended_ns = ?2"
         " WHERE method_id IN (SELECT method_id FROM agent_methods " UNLOADED_METHODS ")"),
        ("UPDATE agent_methods SET key = NULL, owner = NULL, unloaded_ns = ?2 " UNLOADED_METHODS),
    };
    struct query_row row;
    if (!query_numbers(map->store, "SELECT max(size) " UNLOADED_CODE, NUMBERS(key_or_owner), &row,
                       error))
        return false;
    map->longest_dead = later(map->longest_dead, row.values[0]);
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!query_numbers(map->store, steps[i], NUMBERS(key_or_owner, time_ns), NULL, error))
            return false;
    }
    return query_numbers(map->store, "DELETE " UNLOADED_CODE, NUMBERS(key_or_owner), NULL, error);
}

bool code_map_lose_track(struct code_map *map, int64_t time_ns, struct error *error)
{
    struct query_row row;
    if (!query_numbers(map->store, "SELECT max(size) FROM live_code WHERE is_mortal", NULL, &row,
                       error))
        return false;
    map->longest_dead = later(map->longest_dead, row.values[0]);
    map->followed_ns = QUERY_NULL;
    return query_numbers(map->store,
                         "UPDATE code_ranges SET known_until_ns = ?"
                         " WHERE range_id IN (SELECT range_id FROM live_code WHERE is_mortal)",
                         NUMBERS(time_ns), NULL, error) &&
           query_numbers(map->store, "DELETE FROM live_code WHERE is_mortal", NULL, NULL, error);
}

bool code_map_method_id(struct code_map *map, int64_t number, int64_t *method_id,
                        struct error *error)
{
    struct query_row row;
    if (!query_numbers(map->store, "SELECT method_id FROM agent_methods WHERE number = ?",
                       NUMBERS(number), &row, error))
        return false;
    *method_id = row.values[0];
    return true;
}

bool code_map_forget(struct code_map *map, int64_t time_ns, struct error *error)
{
    return query_numbers(map->store, "DELETE FROM agent_methods WHERE unloaded_ns < ?",
                         NUMBERS(time_ns), NULL, error);
}
