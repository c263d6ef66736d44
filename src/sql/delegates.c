/* SELECT method, count(*) FROM delegates WHERE snapshot_id = 1 GROUP BY method ORDER BY 2 DESC; */
#include "base/array.h"
#include "sql/snapshot_table.h"

bool delegates_register(struct store *store, struct error *error);

enum column { SNAPSHOT_ID, OBJECT_ID, METHOD };

struct position {
    uint32_t last_id;
    size_t next; /* among the snapshot's notes; the current row is the one before */
};

static bool start(void *state, struct open_snapshot *snapshot, const struct lookup *lookup,
                  struct error *error)
{
    struct position *position = state;
    const struct snapshot_calls *calls = &snapshot->calls;
    if (!snapshot_calls_load(snapshot->store, &snapshot->snapshot, &snapshot->calls, error))
        return false;
    struct id_range ids = lookup_ids(lookup, snapshot);
    position->last_id = ids.last;
    position->next = array_count_below(calls->objects, calls->count, object_id, ids.first);
    return true;
}

static bool advance(void *state, struct open_snapshot *snapshot, uint64_t *row_number,
                    struct error *error)
{
    (void)error;
    struct position *position = state;
    const struct snapshot_calls *calls = &snapshot->calls;
    while (position->next < calls->count &&
           calls->objects[position->next].object_id <= position->last_id) {
        const struct noted_object *object = &calls->objects[position->next++];
        if (object->note.parts & CALL_IS_DELEGATE) {
            *row_number = object->object_id;
            break;
        }
    }
    return true;
}

static bool give_column(void *state, struct open_snapshot *snapshot, int column,
                        sqlite3_context *result, struct error *error)
{
    (void)error;
    const struct position *position = state;
    const struct noted_object *object = &snapshot->calls.objects[position->next - 1];
    if (column == METHOD)
        sqlite3_result_text(result, snapshot_calls_method(&snapshot->calls, object->note), -1,
                            SQLITE_TRANSIENT);
    else
        sqlite3_result_int64(result, object->object_id);
    return true;
}

bool delegates_register(struct store *store, struct error *error)
{
    static const struct table_key keys[] = {{.column = OBJECT_ID, .type = KEY_RANGE, .rows = 1}};
    static const struct table_kind kind = {
        .name = "delegates",
        .declaration = "CREATE TABLE x (snapshot_id INTEGER, object_id INTEGER, method TEXT)",
        .keys = keys,
        .key_count = COUNT_OF(keys),
        .position_size = sizeof(struct position),
        .start = start,
        .advance = advance,
        .column = give_column,
    };
    return snapshot_table_register(store, &kind, error);
}
