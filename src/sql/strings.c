/* SELECT value, count(*) FROM strings WHERE snapshot_id = 1 GROUP BY hash, length, value; */
#include "base/array.h"
#include "sql/snapshot_table.h"

bool strings_register(struct store *store, struct error *error);

enum column { SNAPSHOT_ID, OBJECT_ID, VALUE, LENGTH, HASH };

struct position {
    struct id_range ids;
    size_t chunk_index;
    uint32_t next_index; /* in that chunk; the current row is the one before */
};

static bool fetch_chunk(const struct position *position, struct object_reader *reader,
                        struct string_chunk *chunk, struct error *error)
{
    return (id_range_is_short(position->ids) ? object_reader_kept_strings : object_reader_strings)(
        reader, position->chunk_index, chunk, error);
}

static bool start(void *state, struct open_snapshot *snapshot, const struct lookup *lookup,
                  struct error *error)
{
    struct position *position = state;
    struct string_chunk chunk;
    position->ids = lookup_ids(lookup, snapshot);
    position->chunk_index = object_reader_string_chunk_of(snapshot->reader, position->ids.first);
    if (!fetch_chunk(position, snapshot->reader, &chunk, error))
        return false;
    position->next_index =
        (uint32_t)array_count_below(chunk.strings, chunk.count, object_id, position->ids.first);
    return true;
}

static bool advance(void *state, struct open_snapshot *snapshot, uint64_t *row_number,
                    struct error *error)
{
    struct position *position = state;
    struct string_chunk chunk;
    if (!fetch_chunk(position, snapshot->reader, &chunk, error))
        return false;
    if (position->next_index == chunk.count) {
        position->chunk_index++;
        position->next_index = 0;
        if (!fetch_chunk(position, snapshot->reader, &chunk, error))
            return false;
    }
    if (chunk.count > 0 && chunk.strings[position->next_index].object_id <= position->ids.last)
        *row_number = chunk.strings[position->next_index++].object_id;
    return true;
}

static bool give_column(void *state, struct open_snapshot *snapshot, int column,
                        sqlite3_context *result, struct error *error)
{
    const struct position *position = state;
    struct string_chunk chunk;
    if (!fetch_chunk(position, snapshot->reader, &chunk, error))
        return false;
    const struct string_value *string = &chunk.strings[position->next_index - 1];
    if (column == VALUE)
        sqlite3_result_text(result, string->text, (int)string->text_size, SQLITE_TRANSIENT);
    else if (column == HASH)
        sqlite3_result_int64(result, (sqlite3_int64)string->hash);
    else
        sqlite3_result_int64(result, column == LENGTH ? string->length : string->object_id);
    return true;
}

bool strings_register(struct store *store, struct error *error)
{
    static const struct table_key keys[] = {{.column = OBJECT_ID, .type = KEY_RANGE, .rows = 1}};
    static const struct table_kind kind = {
        .name = "strings",
        .declaration = "CREATE TABLE x (snapshot_id INTEGER, object_id INTEGER, value TEXT,"
                       " length INTEGER, hash INTEGER)",
        .keys = keys,
        .key_count = COUNT_OF(keys),
        .position_size = sizeof(struct position),
        .start = start,
        .advance = advance,
        .column = give_column,
    };
    return snapshot_table_register(store, &kind, error);
}
