/* SELECT field, value FROM field_values WHERE snapshot_id = 1 AND class = 'Shop.Order';
 *
 * The rows of a range of objects are its stored primitives, and then its references to strings. */
#include <stdlib.h>

#include "analysis/value_text.h"
#include "base/array.h"
#include "sql/snapshot_table.h"
#include "store/chunk.h"

bool field_values_register(struct store *store, struct error *error);

enum column { SNAPSHOT_ID, OBJECT_ID, FIELD, VALUE, TYPE, TEXT, CLASS_ID, CLASS };
enum stage { BETWEEN_RANGES, IN_PRIMITIVES, IN_STRINGS };
enum { FIELD_CAPACITY = 4096 };

struct position {
    enum stage stage;
    struct id_range ids;        /* at hand */
    struct entry_range entries; /* still to come, when going by class */
    uint32_t next_class_id;     /* of the same name, or 0 */
    struct value_cursor cursor;
    uint64_t next_place; /* among the references, as in `struct referrer` */

    uint32_t object_id;
    struct field_value value; /* IN_PRIMITIVES */
    struct ref ref;           /* IN_STRINGS */
};

static bool begin_range(struct position *position, struct object_reader *reader,
                        struct id_range ids, struct error *error)
{
    position->ids = ids;
    position->stage = IN_PRIMITIVES;
    return value_cursor_start(&position->cursor, reader, ids.first, ids.last, error);
}

static bool start(void *state, struct open_snapshot *snapshot, const struct lookup *lookup,
                  struct error *error)
{
    struct position *position = state;
    if (!snapshot->snapshot.has_values)
        return true;
    if (lookup->column != CLASS && lookup->column != CLASS_ID)
        return begin_range(position, snapshot->reader, lookup_ids(lookup, snapshot), error);
    if (!inverse_by_class(&snapshot->inverse, snapshot->store, &snapshot->snapshot,
                          snapshot->reader, class_catalog_limit(snapshot->catalog), error))
        return false;
    if (lookup->column == CLASS)
        return open_snapshot_find_class(snapshot, lookup->text, &position->next_class_id, error);
    position->entries = inverse_find(&snapshot->inverse, lookup->low);
    return true;
}

/* 0 after the last. */
static uint32_t next_of_class(struct position *position, const struct open_snapshot *snapshot)
{
    while (position->entries.next == position->entries.end && position->next_class_id) {
        position->entries = inverse_find(&snapshot->inverse, position->next_class_id);
        position->next_class_id = snapshot->next_class[position->next_class_id];
    }
    const uint32_t *ids = snapshot->inverse.entries;
    return position->entries.next < position->entries.end ? ids[position->entries.next++] : 0;
}

static bool fetch_refs(const struct position *position, struct object_reader *reader,
                       struct ref_chunk *chunk, struct error *error)
{
    return (id_range_is_short(position->ids) ? object_reader_kept_refs : object_reader_refs)(
        reader, position->next_place / MAX_CHUNK_REFS, chunk, error);
}

static bool begin_strings(struct position *position, struct object_reader *reader,
                          struct error *error)
{
    struct ref_chunk chunk;
    position->stage = IN_STRINGS;
    position->next_place =
        (uint64_t)object_reader_ref_chunk_of(reader, position->ids.first) * MAX_CHUNK_REFS;
    if (!fetch_refs(position, reader, &chunk, error))
        return false;
    position->next_place +=
        array_count_below(chunk.refs, chunk.count, from_id, position->ids.first);
    return true;
}

/* Takes one reference, and gives a row's number if it is a field that holds a string. */
static bool try_reference(struct position *position, struct object_reader *reader,
                          uint64_t *row_number, struct error *error)
{
    struct ref_chunk chunk;
    struct string_value string;
    if (!fetch_refs(position, reader, &chunk, error))
        return false;
    uint64_t place = position->next_place, index = place % MAX_CHUNK_REFS;
    if (index >= chunk.count || chunk.refs[index].from_id > position->ids.last) {
        position->stage = BETWEEN_RANGES;
        return true;
    }
    position->ref = chunk.refs[index];
    position->object_id = position->ref.from_id;
    position->next_place += index + 1 < chunk.count ? 1 : MAX_CHUNK_REFS - index;
    if (!object_reader_string_of(reader, position->ref.to_id, &string, error))
        return false;
    *row_number = string.text && position->ref.slot > 0 ? 2 * place + 2 : 0;
    return true;
}

static bool try_primitive(struct position *position, struct object_reader *reader,
                          uint64_t *row_number, struct error *error)
{
    if (!value_cursor_next(&position->cursor, reader, &position->value, error))
        return false;
    position->object_id = position->value.object_id;
    *row_number = position->object_id ? 2 * position->value.place + 1 : 0;
    return position->object_id || begin_strings(position, reader, error);
}

static bool advance(void *state, struct open_snapshot *snapshot, uint64_t *row_number,
                    struct error *error)
{
    struct position *position = state;
    struct object_reader *reader = snapshot->reader;
    bool ok = true;
    for (*row_number = 0; ok && !*row_number;) {
        if (position->stage == IN_PRIMITIVES) {
            ok = try_primitive(position, reader, row_number, error);
        } else if (position->stage == IN_STRINGS) {
            ok = try_reference(position, reader, row_number, error);
        } else {
            uint32_t id = next_of_class(position, snapshot);
            if (!id)
                break;
            ok = begin_range(position, reader, (struct id_range){id, id}, error);
        }
    }
    return ok;
}

static void give_text(sqlite3_context *result, const char *text)
{
    if (text && *text)
        sqlite3_result_text(result, text, -1, SQLITE_TRANSIENT);
}

static void give_value(const struct field_value *value, sqlite3_context *result)
{
    enum value_type type = value->field->type;
    if (type == VALUE_FLOAT || type == VALUE_DOUBLE) {
        sqlite3_result_double(result, value_real(value));
    } else if (value_type_is_compound(type)) {
        struct value_text text = value_text(value);
        if (type == VALUE_DECIMAL && *text.text)
            sqlite3_result_double(result, strtod(text.text, NULL));
        else
            give_text(result, text.text);
    } else if (type != VALUE_UNKNOWN) {
        sqlite3_result_int64(result, (sqlite3_int64)value->bits);
    }
}

static void give_primitive_column(const struct field_value *value, int column,
                                  sqlite3_context *result)
{
    if (column == FIELD)
        give_text(result, value_field_name(value).text);
    else if (column == TYPE)
        give_text(result, value_type_name(value->field));
    else if (column == TEXT)
        give_text(result, value_text(value).text);
    else
        give_value(value, result);
}

static bool give_string_column(const struct ref *ref, struct open_snapshot *snapshot, int column,
                               sqlite3_context *result, struct error *error)
{
    if (column == TYPE) {
        give_text(result, "string");
    } else if (column == FIELD) {
        struct object owner;
        char field[FIELD_CAPACITY];
        if (!object_reader_get(snapshot->reader, ref->from_id, &owner, error))
            return false;
        class_catalog_field(snapshot->catalog, owner.class_id, ref->slot, FIELD_EXACT, field,
                            sizeof field);
        give_text(result, field);
    } else {
        struct string_value string;
        if (!object_reader_string_of(snapshot->reader, ref->to_id, &string, error))
            return false;
        sqlite3_result_text(result, string.text, (int)string.text_size, SQLITE_TRANSIENT);
    }
    return true;
}

static bool give_column(void *state, struct open_snapshot *snapshot, int column,
                        sqlite3_context *result, struct error *error)
{
    const struct position *position = state;
    if (column == OBJECT_ID) {
        sqlite3_result_int64(result, position->object_id);
    } else if (column == CLASS || column == CLASS_ID) {
        struct object object;
        if (!object_reader_get(snapshot->reader, position->object_id, &object, error))
            return false;
        const struct class_name *class = class_catalog_name(snapshot->catalog, object.class_id);
        if (column == CLASS_ID)
            sqlite3_result_int64(result, object.class_id);
        else if (class)
            give_text(result, class->name);
    } else if (position->stage == IN_PRIMITIVES) {
        give_primitive_column(&position->value, column, result);
    } else {
        return give_string_column(&position->ref, snapshot, column, result, error);
    }
    return true;
}

bool field_values_register(struct store *store, struct error *error)
{
    static const struct table_key keys[] = {
        {.column = OBJECT_ID, .type = KEY_RANGE, .rows = 4},
        {.column = CLASS_ID, .type = KEY_ID, .rows = 20000},
        {.column = CLASS, .type = KEY_TEXT, .rows = 24000},
    };
    static const struct table_kind kind = {
        .name = "field_values",
        .declaration = "CREATE TABLE x (snapshot_id INTEGER, object_id INTEGER, field TEXT,"
                       " value BLOB, type TEXT, text TEXT, class_id INTEGER, class TEXT)",
        .keys = keys,
        .key_count = COUNT_OF(keys),
        .position_size = sizeof(struct position),
        .start = start,
        .advance = advance,
        .column = give_column,
    };
    return snapshot_table_register(store, &kind, error);
}
