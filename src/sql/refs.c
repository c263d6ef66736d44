/* SELECT from_id, field FROM refs WHERE snapshot_id = 1 AND to_id = 42; */
#include "base/array.h"
#include "sql/snapshot_table.h"
#include "store/chunk.h"

bool refs_register(struct store *store, struct error *error);

enum column { SNAPSHOT_ID, FROM_ID, TO_ID, FIELD };
enum { FIELD_CAPACITY = 4096 };

struct position {
    bool is_by_target;
    struct entry_range entries; /* still to come, when going by target */
    struct id_range owners;     /* else those whose references are wanted, */
    uint64_t next_place;        /* and where to go on; places are as in `struct referrer` */
    bool is_scan;
    uint64_t place; /* of the current row */
    uint32_t from_id, to_id;
};

static bool fetch_chunk(const struct position *position, struct object_reader *reader,
                        uint64_t place, struct ref_chunk *chunk, struct error *error)
{
    return (position->is_scan ? object_reader_refs : object_reader_kept_refs)(
        reader, place / MAX_CHUNK_REFS, chunk, error);
}

static bool start(void *state, struct open_snapshot *snapshot, const struct lookup *lookup,
                  struct error *error)
{
    struct position *position = state;
    struct object_reader *reader = snapshot->reader;
    if (lookup->column == TO_ID) {
        if (!inverse_by_target(&snapshot->inverse, snapshot->store, &snapshot->snapshot, reader,
                               error))
            return false;
        position->is_by_target = true;
        position->entries = inverse_find(&snapshot->inverse, lookup->low);
        position->to_id = (uint32_t)lookup->low;
        return true;
    }
    position->owners = lookup_ids(lookup, snapshot);
    position->is_scan = !id_range_is_short(position->owners);
    position->next_place =
        (uint64_t)object_reader_ref_chunk_of(reader, position->owners.first) * MAX_CHUNK_REFS;
    struct ref_chunk chunk;
    if (!fetch_chunk(position, reader, position->next_place, &chunk, error))
        return false;
    position->next_place +=
        array_count_below(chunk.refs, chunk.count, from_id, position->owners.first);
    return true;
}

static uint64_t advance_by_target(struct position *position, const struct referrer *referrers)
{
    if (position->entries.next == position->entries.end)
        return 0;
    const struct referrer *referrer = &referrers[position->entries.next++];
    position->from_id = referrer->from_id;
    position->place = referrer->place;
    return position->place + 1;
}

static bool advance(void *state, struct open_snapshot *snapshot, uint64_t *row_number,
                    struct error *error)
{
    struct position *position = state;
    if (position->is_by_target) {
        *row_number = advance_by_target(position, snapshot->inverse.entries);
        return true;
    }
    struct ref_chunk chunk;
    if (!fetch_chunk(position, snapshot->reader, position->next_place, &chunk, error))
        return false;
    size_t index = position->next_place % MAX_CHUNK_REFS;
    if (index >= chunk.count || chunk.refs[index].from_id > position->owners.last)
        return true;
    position->from_id = chunk.refs[index].from_id;
    position->to_id = chunk.refs[index].to_id;
    position->place = position->next_place;
    position->next_place += index + 1 < chunk.count ? 1 : MAX_CHUNK_REFS - index;
    *row_number = position->place + 1;
    return true;
}

static bool give_field(const struct position *position, struct open_snapshot *snapshot,
                       sqlite3_context *result, struct error *error)
{
    struct ref_chunk chunk;
    struct object owner;
    size_t index = position->place % MAX_CHUNK_REFS;
    if (!object_reader_get(snapshot->reader, position->from_id, &owner, error) ||
        !fetch_chunk(position, snapshot->reader, position->place, &chunk, error))
        return false;
    char field[FIELD_CAPACITY];
    if (index < chunk.count &&
        class_catalog_field(snapshot->catalog, owner.class_id, chunk.refs[index].slot, FIELD_EXACT,
                            field, sizeof field))
        sqlite3_result_text(result, field, -1, SQLITE_TRANSIENT);
    return true;
}

static bool give_column(void *state, struct open_snapshot *snapshot, int column,
                        sqlite3_context *result, struct error *error)
{
    const struct position *position = state;
    if (column == FIELD)
        return give_field(position, snapshot, result, error);
    sqlite3_result_int64(result, column == FROM_ID ? position->from_id : position->to_id);
    return true;
}

bool refs_register(struct store *store, struct error *error)
{
    static const struct table_key keys[] = {
        {.column = FROM_ID, .type = KEY_RANGE, .rows = 2},
        {.column = TO_ID, .type = KEY_ID, .rows = 3},
    };
    static const struct table_kind kind = {
        .name = "refs",
        .declaration =
            "CREATE TABLE x (snapshot_id INTEGER, from_id INTEGER, to_id INTEGER, field TEXT)",
        .keys = keys,
        .key_count = COUNT_OF(keys),
        .position_size = sizeof(struct position),
        .start = start,
        .advance = advance,
        .column = give_column,
    };
    return snapshot_table_register(store, &kind, error);
}
