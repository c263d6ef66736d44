/* SELECT address, size FROM objects WHERE snapshot_id = 1 AND class = 'System.String'; */
#include "base/array.h"
#include "sql/snapshot_table.h"
#include "store/chunk.h"

bool objects_register(struct store *store, struct error *error);

enum column { SNAPSHOT_ID, OBJECT_ID, ADDRESS, CLASS_ID, CLASS, SIZE, GENERATION, SPACE };

struct position {
    struct id_range ids;        /* still to come, when going by id or address */
    struct entry_range entries; /* still to come, when going by class */
    uint32_t next_class_id;     /* of the same name, or 0 */
    bool is_scan;
    uint32_t object_id;
    bool is_loaded;
    struct object object;
};

/* SQL compares addresses as signed numbers, so the highest ones come first there. */
static bool find_addresses(struct open_snapshot *snapshot, const struct lookup *lookup,
                           struct id_range *ids, struct error *error)
{
    uint64_t low = (uint64_t)lookup->low, high = (uint64_t)lookup->high;
    if (lookup->low < 0 && lookup->high >= 0) {
        uint32_t positive_count;
        if (!object_reader_rank(snapshot->reader, INT64_MAX, &positive_count, error))
            return false;
        low = 0;
        if (positive_count < snapshot->snapshot.stored_object_count)
            high = UINT64_MAX;
    }
    if (!object_reader_rank(snapshot->reader, low ? low - 1 : 0, &ids->first, error))
        return false;
    ids->first++;
    return object_reader_rank(snapshot->reader, high, &ids->last, error);
}

static bool start_class(struct position *position, struct open_snapshot *snapshot,
                        const struct lookup *lookup, struct error *error)
{
    if (!inverse_by_class(&snapshot->inverse, snapshot->store, &snapshot->snapshot,
                          snapshot->reader, class_catalog_limit(snapshot->catalog), error))
        return false;
    position->ids = (struct id_range){1, 0};
    if (lookup->column == CLASS)
        return open_snapshot_find_class(snapshot, lookup->text, &position->next_class_id, error);
    position->entries = inverse_find(&snapshot->inverse, lookup->low);
    return true;
}

static bool start(void *state, struct open_snapshot *snapshot, const struct lookup *lookup,
                  struct error *error)
{
    struct position *position = state;
    if (lookup->column == CLASS || lookup->column == CLASS_ID)
        return start_class(position, snapshot, lookup, error);
    if (lookup->column != ADDRESS)
        position->ids = lookup_ids(lookup, snapshot);
    else if (!find_addresses(snapshot, lookup, &position->ids, error))
        return false;
    position->is_scan = !id_range_is_short(position->ids);
    return true;
}

static bool advance(void *state, struct open_snapshot *snapshot, uint64_t *row_number,
                    struct error *error)
{
    (void)error;
    struct position *position = state;
    while (position->entries.next == position->entries.end && position->next_class_id) {
        position->entries = inverse_find(&snapshot->inverse, position->next_class_id);
        position->next_class_id = snapshot->next_class[position->next_class_id];
    }
    const uint32_t *ids_by_class = snapshot->inverse.entries;
    if (position->ids.first <= position->ids.last)
        position->object_id = position->ids.first++;
    else if (position->entries.next < position->entries.end)
        position->object_id = ids_by_class[position->entries.next++];
    else
        position->object_id = 0;
    position->is_loaded = false;
    *row_number = position->object_id;
    return true;
}

static bool load(struct position *position, struct object_reader *reader, struct error *error)
{
    if (!position->is_scan)
        return object_reader_get(reader, position->object_id, &position->object, error);
    struct object_chunk chunk;
    if (!object_reader_objects(reader, (position->object_id - 1) / OBJECTS_PER_CHUNK, &chunk,
                               error))
        return false;
    position->object = chunk.objects[position->object_id - chunk.first_id];
    return true;
}

static bool give_address(void *state, struct open_snapshot *snapshot, int64_t *address,
                         struct error *error)
{
    struct position *position = state;
    position->is_loaded = load(position, snapshot->reader, error);
    *address = (int64_t)position->object.address;
    return position->is_loaded;
}

static void give_attribute(const struct object *object, int column, sqlite3_context *result)
{
    if (column == SIZE)
        sqlite3_result_int64(result, (sqlite3_int64)object->size);
    else if (column == ADDRESS && object->address != 0)
        sqlite3_result_int64(result, (sqlite3_int64)object->address);
    else if (column == CLASS_ID)
        sqlite3_result_int64(result, object->class_id);
    else if (column == GENERATION && object->generation != GENERATION_UNKNOWN)
        sqlite3_result_int(result, object->generation);
    else if (column == SPACE)
        sqlite3_result_text(result, heap_space_name(object->space), -1, SQLITE_STATIC);
}

static bool give_column(void *state, struct open_snapshot *snapshot, int column,
                        sqlite3_context *result, struct error *error)
{
    struct position *position = state;
    if (column == OBJECT_ID) {
        sqlite3_result_int64(result, position->object_id);
        return true;
    }
    if (!position->is_loaded && !(position->is_loaded = load(position, snapshot->reader, error)))
        return false;
    const struct class_name *class;
    if (column != CLASS)
        give_attribute(&position->object, column, result);
    else if ((class = class_catalog_name(snapshot->catalog, position->object.class_id)))
        sqlite3_result_text(result, class->name, -1, SQLITE_TRANSIENT);
    return true;
}

/* SQLite passes on no term with a collation other than the column's. A query that uses ids or
 * addresses keeps the scan: a join on them would look up rows all over the other table. */
static bool wants_groups(const sqlite3_index_info *info)
{
    return info->nOrderBy == 1 && info->aOrderBy[0].iColumn == CLASS && !info->aOrderBy[0].desc &&
           !(info->colUsed & (1U << OBJECT_ID | 1U << ADDRESS));
}

static void give_grouped_column(const struct grouped_row *row, int column, sqlite3_context *result)
{
    if (column == CLASS)
        sqlite3_result_text(result, row->class, row->class_size, SQLITE_STATIC);
    else
        give_attribute(&row->object, column, result);
}

bool objects_register(struct store *store, struct error *error)
{
    static const struct table_key keys[] = {
        {.column = ADDRESS, .type = KEY_ADDRESS, .rows = 1},
        {.column = OBJECT_ID, .type = KEY_RANGE, .rows = 1},
        {.column = CLASS_ID, .type = KEY_ID, .rows = 5000},
        {.column = CLASS, .type = KEY_TEXT, .rows = 6000},
    };
    static const struct table_kind kind = {
        .name = "objects",
        .declaration = "CREATE TABLE x (snapshot_id INTEGER, object_id INTEGER, address INTEGER,"
                       " class_id INTEGER, class TEXT, size INTEGER, generation INTEGER,"
                       " space TEXT)",
        .keys = keys,
        .key_count = COUNT_OF(keys),
        .position_size = sizeof(struct position),
        .start = start,
        .advance = advance,
        .column = give_column,
        .address = give_address,
        .wants_groups = wants_groups,
        .grouped_column = give_grouped_column,
    };
    return snapshot_table_register(store, &kind, error);
}
