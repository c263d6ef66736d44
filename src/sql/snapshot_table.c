#include "sql/snapshot_table.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "sql/address_filter.h"

/* A plan: which arguments `filter` gets, in this order, and above these bits the key's index.
 * The operands of the address filter come last. */
enum plan_bit {
    PLAN_SNAPSHOT = 1 << 0,
    PLAN_EQUAL = 1 << 1,
    PLAN_LOW = 1 << 2,
    PLAN_HIGH = 1 << 3,
    PLAN_BY_ADDRESS = 1 << 4, /* no argument: the address filter gives the range */
    PLAN_GROUPED = 1 << 5,    /* no argument: a scan in the order of class names */
    PLAN_KEY_UNIT = 1 << 6,
};

enum {
    SNAPSHOT_COLUMN = 0,
    ROW_NUMBER_BITS = 40,
    SHORT_RANGE = 4096,
    /* Guesses for the planner. */
    USUAL_SNAPSHOTS = 4,
    USUAL_ROWS = 10 * 1000 * 1000,
    USUAL_RANGE_ROWS = 100 * 1000,
    LOOKUP_COST = 10,
};

struct module_data {
    struct store *store;
    const struct table_kind *kind;
};

struct table {
    sqlite3_vtab base;
    const struct table_kind *kind;
    struct snapshot_pool pool;
    struct lasting_names names;
    bool has_warned;
};

struct cursor {
    sqlite3_vtab_cursor base;
    struct lookup lookup;
    struct address_filter addresses;
    char *text;                     /* what `lookup.text` points at */
    int64_t next_id, last_id;       /* the snapshots still to go through */
    struct open_snapshot *snapshot; /* of the current row; NULL at the end */
    uint64_t row_number;
    struct class_groups *groups;           /* in place of `snapshot` and `position`, or NULL */
    const struct grouped_row *grouped_row; /* with `groups` */
    max_align_t position[];
};

struct id_range lookup_ids(const struct lookup *lookup, const struct open_snapshot *snapshot)
{
    int64_t count = snapshot->snapshot.stored_object_count;
    int64_t first = lookup->low < 1 ? 1 : lookup->low;
    int64_t last = lookup->high > count ? count : lookup->high;
    return first <= last ? (struct id_range){(uint32_t)first, (uint32_t)last}
                         : (struct id_range){1, 0};
}

bool id_range_is_short(struct id_range range)
{
    return range.last < (uint64_t)range.first + SHORT_RANGE;
}

static int fail(sqlite3_vtab *table, const struct error *error)
{
    sqlite3_free(table->zErrMsg);
    table->zErrMsg = sqlite3_mprintf("%s", error->message);
    return SQLITE_ERROR;
}

static int connect_table(sqlite3 *db, void *module_data, int argc, const char *const *argv,
                         sqlite3_vtab **result, char **message)
{
    (void)argc, (void)argv, (void)message;
    const struct module_data *data = module_data;
    int status = sqlite3_declare_vtab(db, data->kind->declaration);
    if (status != SQLITE_OK)
        return status;
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    struct table *table = calloc(1, sizeof *table);
    if (!table)
        return SQLITE_NOMEM;
    table->kind = data->kind;
    table->pool.store = data->store;
    *result = &table->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *base)
{
    snapshot_pool_free(&((struct table *)base)->pool);
    lasting_names_free(&((struct table *)base)->names);
    free(base);
    return SQLITE_OK;
}

/* The index of a usable constraint with either operator, or -1. */
static int find_constraint(sqlite3_index_info *info, int column, int wanted, int or_else)
{
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        if (constraint->usable && constraint->iColumn == column &&
            (constraint->op == wanted || constraint->op == or_else) &&
            sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") == 0)
            return i;
    }
    return -1;
}

static int find_equal(sqlite3_index_info *info, int column)
{
    return find_constraint(info, column, SQLITE_INDEX_CONSTRAINT_EQ, SQLITE_INDEX_CONSTRAINT_EQ);
}

struct key_use {
    int key;
    int equal, low, high; /* constraint indexes, or -1 */
    double rows;
};

static struct key_use try_key(sqlite3_index_info *info, const struct table_kind *kind, int index)
{
    const struct table_key *key = &kind->keys[index];
    struct key_use use = {index, find_equal(info, key->column), -1, -1, key->rows};
    if (use.equal >= 0)
        return use;
    if (key->type == KEY_RANGE || key->type == KEY_ADDRESS) {
        use.low = find_constraint(info, key->column, SQLITE_INDEX_CONSTRAINT_GE,
                                  SQLITE_INDEX_CONSTRAINT_GT);
        use.high = find_constraint(info, key->column, SQLITE_INDEX_CONSTRAINT_LE,
                                   SQLITE_INDEX_CONSTRAINT_LT);
    }
    use.rows = use.low >= 0 && use.high >= 0   ? USUAL_RANGE_ROWS
               : use.low >= 0 || use.high >= 0 ? USUAL_ROWS / 2
                                               : USUAL_ROWS;
    return use;
}

static void pass_argument(sqlite3_index_info *info, int constraint, enum plan_bit bit)
{
    if (constraint < 0)
        return;
    info->idxNum |= (int)bit;
    info->aConstraintUsage[constraint].argvIndex = __builtin_popcount((unsigned)info->idxNum);
    info->aConstraintUsage[constraint].omit = bit == PLAN_SNAPSHOT || bit == PLAN_EQUAL;
}

/* Not so for a DISTINCT or an ORDER BY. An SQLite before 3.38 does not tell, and sorts. */
static bool is_for_group_by(sqlite3_index_info *info)
{
#if SQLITE_VERSION_NUMBER >= 3038000
    return sqlite3_libversion_number() >= 3038000 && sqlite3_vtab_distinct(info) == 1;
#else
    (void)info;
    return false;
#endif
}

static int plan(sqlite3_vtab *base, sqlite3_index_info *info)
{
    const struct table_kind *kind = ((struct table *)base)->kind;
    struct key_use best = {0, -1, -1, -1, USUAL_ROWS};
    for (int i = 0; i < (int)kind->key_count; i++) {
        struct key_use use = try_key(info, kind, i);
        if (use.rows < best.rows)
            best = use;
    }
    int snapshot = find_equal(info, SNAPSHOT_COLUMN);
    info->idxNum = 0;
    pass_argument(info, snapshot, PLAN_SNAPSHOT);
    bool is_by_address = best.rows < USUAL_ROWS && kind->keys[best.key].type == KEY_ADDRESS;
    if (!is_by_address) {
        pass_argument(info, best.equal, PLAN_EQUAL);
        pass_argument(info, best.low, PLAN_LOW);
        pass_argument(info, best.high, PLAN_HIGH);
    }
    if (kind->address && !address_filter_plan(info, kind->keys[0].column,
                                              __builtin_popcount((unsigned)info->idxNum)))
        return SQLITE_NOMEM;
    info->idxNum |= is_by_address ? PLAN_BY_ADDRESS : 0;
    if (best.rows == USUAL_ROWS && kind->wants_groups && kind->wants_groups(info) &&
        is_for_group_by(info)) {
        info->idxNum |= PLAN_GROUPED;
        info->orderByConsumed = true;
    }
    info->idxNum += best.key * PLAN_KEY_UNIT;
    double snapshots = snapshot >= 0 ? 1 : USUAL_SNAPSHOTS;
    info->estimatedRows = (sqlite3_int64)(best.rows * snapshots);
    info->estimatedCost = (best.rows + LOOKUP_COST) * snapshots;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **result)
{
    struct cursor *cursor = calloc(1, sizeof *cursor + ((struct table *)base)->kind->position_size);
    if (!cursor)
        return SQLITE_NOMEM;
    *result = &cursor->base;
    return SQLITE_OK;
}

static void leave_snapshot(struct cursor *cursor)
{
    if (cursor->snapshot)
        cursor->snapshot->user_count--;
    cursor->snapshot = NULL;
}

static int close_cursor(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    leave_snapshot(cursor);
    class_groups_close(cursor->groups);
    free(cursor->text);
    free(cursor);
    return SQLITE_OK;
}

/* Leaves `cursor->snapshot` NULL when there is no other. */
static bool enter_next_snapshot(struct table *table, struct cursor *cursor, struct error *error)
{
    leave_snapshot(cursor);
    if (!snapshot_pool_first(&table->pool, cursor->next_id, cursor->last_id, &cursor->snapshot,
                             error))
        return false;
    if (!cursor->snapshot)
        return true;
    cursor->snapshot->user_count++;
    cursor->next_id = cursor->snapshot->snapshot.snapshot_id + 1;
    memset(cursor->position, 0, table->kind->position_size);
    return table->kind->start(cursor->position, cursor->snapshot, &cursor->lookup, error);
}

/* To the snapshot's next row that passes the address filter; `row_number` is 0 after the last. */
static bool advance(const struct table_kind *kind, struct cursor *cursor, struct error *error)
{
    int64_t address;
    do {
        if (!kind->advance(cursor->position, cursor->snapshot, &cursor->row_number, error))
            return false;
        if (cursor->row_number == 0 || cursor->addresses.count == 0)
            return true;
        if (!kind->address(cursor->position, cursor->snapshot, &address, error))
            return false;
    } while (!address_filter_passes(&cursor->addresses, address));
    return true;
}

/* Not in line, so that a grouped row need not set up this function's frame. */
__attribute__((noinline)) static int find_next_row(sqlite3_vtab_cursor *base)
{
    struct cursor *cursor = (struct cursor *)base;
    struct table *table = (struct table *)base->pVtab;
    struct error error;
    if (cursor->groups)
        return class_groups_next(cursor->groups, &cursor->grouped_row, &error)
                   ? SQLITE_OK
                   : fail(base->pVtab, &error);
    do {
        cursor->row_number = 0;
        if (cursor->snapshot && !advance(table->kind, cursor, &error))
            return fail(base->pVtab, &error);
        if (cursor->row_number == 0 && !enter_next_snapshot(table, cursor, &error))
            return fail(base->pVtab, &error);
    } while (cursor->row_number == 0 && cursor->snapshot);
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base)
{
    struct class_groups *groups = ((struct cursor *)base)->groups;
    return groups && class_groups_step(groups) ? SQLITE_OK : find_next_row(base);
}

/* Leaves `*number` alone, and is false, unless the value is equal to an integer. */
static bool read_integer(sqlite3_value *value, int64_t *number)
{
    int type = sqlite3_value_numeric_type(value);
    if (type != SQLITE_INTEGER &&
        (type != SQLITE_FLOAT || (double)sqlite3_value_int64(value) != sqlite3_value_double(value)))
        return false;
    *number = sqlite3_value_int64(value);
    return true;
}

static void warn_of_hex_text(struct table *table)
{
    if (!table->has_warned)
        console_warn("text in hex counts as an address only in simple comparisons; as_address() "
                     "makes it one in all");
    table->has_warned = true;
}

/* False when no row can match. This must agree with SQLite's own `=`, which another plan uses. */
static bool read_key(struct cursor *cursor, const struct table_key *key, sqlite3_value *value)
{
    struct lookup *lookup = &cursor->lookup;
    if (key->type == KEY_TEXT) {
        if (sqlite3_value_type(value) == SQLITE_BLOB)
            return false;
        const char *text = (const char *)sqlite3_value_text(value);
        free(cursor->text);
        lookup->text = cursor->text = text ? strdup(text) : NULL;
        return lookup->text && strlen(lookup->text) == (size_t)sqlite3_value_bytes(value);
    }
    if (!read_integer(value, &lookup->low))
        return false;
    lookup->high = lookup->low;
    return true;
}

static int start_groups(struct table *table, struct cursor *cursor)
{
    struct error error;
    return class_groups_open(&table->pool, &table->names, cursor->next_id, cursor->last_id,
                             CLASS_GROUPS_BUDGET, &cursor->groups, &error)
               ? next_row(&cursor->base)
               : fail(&table->base, &error);
}

static int filter(sqlite3_vtab_cursor *base, int plan_bits, const char *plan_text, int argc,
                  sqlite3_value **argv)
{
    (void)argc;
    struct cursor *cursor = (struct cursor *)base;
    const struct table_kind *kind = ((struct table *)base->pVtab)->kind;
    const struct table_key *key = &kind->keys[plan_bits / PLAN_KEY_UNIT];
    bool has_key = plan_bits & (PLAN_EQUAL | PLAN_LOW | PLAN_HIGH | PLAN_BY_ADDRESS);
    leave_snapshot(cursor);
    class_groups_close(cursor->groups);
    cursor->groups = NULL;
    cursor->lookup = (struct lookup){has_key ? key->column : NO_KEY, INT64_MIN, INT64_MAX, NULL};
    cursor->next_id = 1;
    cursor->last_id = INT64_MAX - 1;
    if (plan_bits & PLAN_SNAPSHOT) {
        if (!read_integer(*argv++, &cursor->next_id) || cursor->next_id > cursor->last_id)
            return SQLITE_OK;
        cursor->last_id = cursor->next_id;
    }
    if (plan_bits & PLAN_GROUPED)
        return start_groups((struct table *)base->pVtab, cursor);
    if ((plan_bits & PLAN_EQUAL) && !read_key(cursor, key, *argv++))
        return SQLITE_OK;
    if (plan_bits & PLAN_LOW)
        read_integer(*argv++, &cursor->lookup.low);
    if (plan_bits & PLAN_HIGH)
        read_integer(*argv++, &cursor->lookup.high);
    address_filter_read(&cursor->addresses, plan_text, argv);
    if (cursor->addresses.has_hex_text)
        warn_of_hex_text((struct table *)base->pVtab);
    if (plan_bits & PLAN_BY_ADDRESS) {
        cursor->lookup.low = cursor->addresses.low;
        cursor->lookup.high = cursor->addresses.high;
    }
    return next_row(base);
}

static int is_at_end(sqlite3_vtab_cursor *base)
{
    const struct cursor *cursor = (struct cursor *)base;
    return cursor->groups ? cursor->grouped_row->object_id == 0 : cursor->snapshot == NULL;
}

static int64_t snapshot_id_of(const struct cursor *cursor)
{
    return cursor->groups ? cursor->grouped_row->snapshot_id
                          : cursor->snapshot->snapshot.snapshot_id;
}

/* Not in line, as `find_next_row`. */
__attribute__((noinline)) static int find_column(struct cursor *cursor, sqlite3_context *result,
                                                 int column)
{
    const struct table_kind *kind = ((struct table *)cursor->base.pVtab)->kind;
    struct error error;
    if (column == SNAPSHOT_COLUMN)
        sqlite3_result_int64(result, snapshot_id_of(cursor));
    else if (!kind->column(cursor->position, cursor->snapshot, column, result, &error))
        return fail(cursor->base.pVtab, &error);
    return SQLITE_OK;
}

static int give_column(sqlite3_vtab_cursor *base, sqlite3_context *result, int column)
{
    struct cursor *cursor = (struct cursor *)base;
    if (!cursor->groups || column == SNAPSHOT_COLUMN)
        return find_column(cursor, result, column);
    ((struct table *)base->pVtab)->kind->grouped_column(cursor->grouped_row, column, result);
    return SQLITE_OK;
}

/* SQLite tells the rows of an OR apart by this. */
static int give_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *rowid)
{
    const struct cursor *cursor = (struct cursor *)base;
    uint64_t row_number = cursor->groups ? cursor->grouped_row->object_id : cursor->row_number;
    uint64_t number = ((uint64_t)snapshot_id_of(cursor) << ROW_NUMBER_BITS) + row_number;
    *rowid = (sqlite3_int64)number;
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xConnect = connect_table,
    .xBestIndex = plan,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = filter,
    .xNext = next_row,
    .xEof = is_at_end,
    .xColumn = give_column,
    .xRowid = give_rowid,
};

bool snapshot_table_register(struct store *store, const struct table_kind *kind,
                             struct error *error)
{
    struct module_data *data = malloc(sizeof *data);
    if (!data)
        return error_no_memory(error);
    *data = (struct module_data){store, kind};
    return sqlite3_create_module_v2(store_db(store), kind->name, &module, data, free) ==
               SQLITE_OK ||
           store_fail(store, error);
}
