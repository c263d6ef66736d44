#include "store/objects.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/internal.h"
#include "store/read_ahead.h"
#include "wire/varint.h"

enum {
    KEPT_CHUNKS = 1024,
    STEPS_OF_A_SCAN = 4, /* after so many chunks in a row, with as many left, it reads ahead */
};

struct decoded_chunk {
    size_t number; /* its index + 1, or 0 while it holds none */
    void *rows;    /* for strings and values, followed by what they point into */
    size_t capacity;
};

struct chunk_list {
    struct chunk_head *heads;
    size_t count, capacity;
    int64_t row_count;
    size_t next_index, step_count;          /* of the chunks that were asked for in a row */
    struct decoded_chunk passing;           /* of a scan */
    struct decoded_chunk kept[KEPT_CHUNKS]; /* of look-ups, by index modulo their number */
};

struct object_reader {
    struct store *store;
    int64_t snapshot_id;
    uint32_t object_count, max_class_id, heads_checksum;
    struct chunk_list lists[CHUNK_KIND_COUNT];
    struct decoded_chunk owners; /* the objects whose references were decoded last */
    struct read_ahead *ahead;    /* of one list at a time */
    const struct chunk_list *ahead_list;
    struct value_layout **layouts;
    size_t layout_count, layout_capacity;
    size_t layout_chunks_read;
    struct chunk_scratch scratch;
    uint8_t raw[MAX_RAW_SIZE];
};

static bool damaged(const struct object_reader *reader, struct error *error)
{
    return snapshot_damaged(reader->store, reader->snapshot_id, "objects", error);
}

static bool follows(enum chunk_kind kind, const struct chunk_head *head,
                    const struct chunk_head *previous)
{
    if (kind == CHUNK_OBJECTS)
        return head->first_id == previous->last_id + 1 &&
               head->first_address >= previous->first_address;
    return head->first_id >= previous->last_id + (kind == CHUNK_STRINGS);
}

static bool read_head(void *context, sqlite3_stmt *row, struct error *error)
{
    struct object_reader *reader = context;
    int64_t kind = sqlite3_column_int64(row, 0);
    struct chunk_head head = {.chunk_id = sqlite3_column_int64(row, 1),
                              .first_id = (uint32_t)sqlite3_column_int64(row, 2),
                              .last_id = (uint32_t)sqlite3_column_int64(row, 3),
                              .row_count = (uint32_t)sqlite3_column_int64(row, 4),
                              .first_address = (uint64_t)sqlite3_column_int64(row, 5),
                              .raw_size = (uint32_t)sqlite3_column_int64(row, 6),
                              .checksum = (uint64_t)sqlite3_column_int64(row, 7)};
    if (kind < 0 || kind >= CHUNK_KIND_COUNT ||
        !chunk_head_is_valid((enum chunk_kind)kind, &head, reader->object_count))
        return damaged(reader, error);
    struct chunk_list *list = &reader->lists[kind];
    if (list->count > 0 && !follows((enum chunk_kind)kind, &head, &list->heads[list->count - 1]))
        return damaged(reader, error);
    if (!array_reserve(&list->heads, &list->capacity, list->count + 1, error))
        return false;
    reader->heads_checksum += chunk_head_checksum((enum chunk_kind)kind, list->count, &head);
    list->heads[list->count++] = head;
    list->row_count += head.row_count;
    return true;
}

static bool read_heads(struct object_reader *reader, struct error *error)
{
    struct snapshot_row row;
    int64_t max_class_id;
    if (!snapshot_row_get(reader->store, reader->snapshot_id, &row, error) ||
        !store_number(reader->store, "SELECT coalesce(max(class_id), 0) FROM classes", NO_VALUES,
                      &max_class_id, error))
        return false;
    if (!row.snapshot.is_full)
        return error_set(error, "snapshot %lld of %s has no objects; take one with --full",
                         (long long)reader->snapshot_id, reader->store->path);
    if (row.snapshot.stored_object_count > MAX_OBJECTS || (uint64_t)max_class_id > MAX_CLASS_ID)
        return damaged(reader, error);
    reader->object_count = (uint32_t)row.snapshot.stored_object_count;
    reader->max_class_id = (uint32_t)max_class_id;
    /* Chunks of other kinds are skipped. One that damage gave such a kind fails the checksum. */
    if (!store_each(reader->store,
                    "SELECT kind, chunk_id, first_id, last_id, row_count, first_address, raw_size,"
                    " checksum FROM chunks WHERE snapshot_id = ?1 AND kind < ?2"
                    " ORDER BY kind, position",
                    VALUES(sql_integer(reader->snapshot_id), sql_integer(CHUNK_KIND_COUNT)),
                    read_head, reader, error))
        return false;
    return (reader->heads_checksum == row.chunks_checksum &&
            reader->lists[CHUNK_OBJECTS].row_count == row.snapshot.stored_object_count &&
            reader->lists[CHUNK_REFS].row_count == row.snapshot.ref_count) ||
           damaged(reader, error);
}

bool object_reader_open(struct store *store, const struct snapshot *snapshot,
                        struct object_reader **reader, struct error *error)
{
    if (!(*reader = calloc(1, sizeof **reader)))
        return error_no_memory(error);
    (*reader)->store = store;
    (*reader)->snapshot_id = snapshot->snapshot_id;
    if (read_heads(*reader, error))
        return true;
    object_reader_close(*reader);
    *reader = NULL;
    return false;
}

void object_reader_close(struct object_reader *reader)
{
    if (!reader)
        return;
    read_ahead_stop(reader->ahead);
    for (size_t kind = 0; kind < CHUNK_KIND_COUNT; kind++) {
        struct chunk_list *list = &reader->lists[kind];
        for (size_t i = 0; i < KEPT_CHUNKS; i++)
            free(list->kept[i].rows);
        free(list->passing.rows);
        free(list->heads);
    }
    for (size_t i = 0; i < reader->layout_count; i++)
        free(reader->layouts[i]);
    free(reader->layouts);
    free(reader->owners.rows);
    free(reader);
}

static bool select_data(struct object_reader *reader, const struct chunk_head *head,
                        row_visitor *take, void *context, struct error *error)
{
    return store_each(
        reader->store, "SELECT data FROM chunks WHERE chunk_id = ?1 AND length(data) <= ?2",
        VALUES(sql_integer(head->chunk_id), sql_integer(LZ4_COMPRESSBOUND(MAX_RAW_SIZE))), take,
        context, error);
}

struct inflating {
    const struct chunk_head *head;
    uint8_t *raw;
    bool is_whole;
};

static bool inflate_row(void *context, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    struct inflating *chunk = context;
    const void *data = sqlite3_column_blob(row, 0);
    size_t size = (size_t)sqlite3_column_bytes(row, 0);
    chunk->is_whole = chunk_inflate(chunk->head, data, size, chunk->raw);
    return true;
}

static bool inflate_chunk(struct object_reader *reader, const struct chunk_head *head, uint8_t *raw,
                          struct error *error)
{
    struct inflating chunk = {.head = head, .raw = raw};
    return select_data(reader, head, inflate_row, &chunk, error) &&
           (chunk.is_whole || damaged(reader, error));
}

static bool copy_row(void *context, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    struct chunk_bytes *stored = context;
    const void *data = sqlite3_column_blob(row, 0);
    if (data && chunk_bytes_resize(stored, (size_t)sqlite3_column_bytes(row, 0)))
        memcpy(stored->data, data, stored->size);
    return true;
}

static bool fetch_chunk(void *reader, const struct chunk_head *head, struct chunk_bytes *stored)
{
    struct error ignored;
    stored->size = 0;
    return select_data(reader, head, copy_row, stored, &ignored) && stored->size > 0;
}

static void start_reading_ahead(struct object_reader *reader, enum chunk_kind kind, size_t index)
{
    const struct chunk_list *list = &reader->lists[kind];
    struct chunk_scan scan = {.kind = kind,
                              .heads = list->heads,
                              .object_heads = reader->lists[CHUNK_OBJECTS].heads,
                              .first = index,
                              .count = list->count,
                              .object_count = reader->object_count,
                              .max_class_id = reader->max_class_id,
                              .fetch = fetch_chunk,
                              .context = reader};
    reader->ahead = read_ahead_start(&scan);
    reader->ahead_list = list;
}

static bool take_next(struct read_ahead *ahead, size_t index, struct decoded_chunk *chunk)
{
    struct chunk_bytes rows = {.data = chunk->rows, .capacity = chunk->capacity};
    if (!read_ahead_take(ahead, &rows))
        return false;
    *chunk =
        (struct decoded_chunk){.number = index + 1, .rows = rows.data, .capacity = rows.capacity};
    return true;
}

/* If the chunk is the next of a scan, other threads may have it: it is then put in `passing`. */
static void follow_scan(struct object_reader *reader, enum chunk_kind kind, size_t index)
{
    struct chunk_list *list = &reader->lists[kind];
    if (index >= list->count || index + 1 == list->next_index)
        return;
    list->step_count = index == list->next_index ? list->step_count + 1 : 0;
    list->next_index = index + 1;
    if (!reader->ahead && list->step_count == STEPS_OF_A_SCAN &&
        list->count - index > STEPS_OF_A_SCAN)
        start_reading_ahead(reader, kind, index);
    if (!reader->ahead || reader->ahead_list != list)
        return;
    if (list->step_count == 0 || !take_next(reader->ahead, index, &list->passing) ||
        index + 1 == list->count) {
        read_ahead_stop(reader->ahead);
        reader->ahead = NULL;
    }
}

static bool make_room(struct decoded_chunk *chunk, size_t size, struct error *error)
{
    chunk->number = 0;
    if (size <= chunk->capacity)
        return true;
    free(chunk->rows);
    chunk->rows = malloc(size);
    chunk->capacity = chunk->rows ? size : 0;
    return chunk->rows || error_no_memory(error);
}

static bool load_objects(struct object_reader *reader, size_t index, struct decoded_chunk *chunk,
                         struct error *error)
{
    if (chunk->number == index + 1)
        return true;
    const struct chunk_head *head = &reader->lists[CHUNK_OBJECTS].heads[index];
    if (!make_room(chunk, head->row_count * sizeof(struct object), error) ||
        !inflate_chunk(reader, head, reader->raw, error))
        return false;
    if (!chunk_decode_objects(&reader->scratch, head, reader->raw, reader->max_class_id,
                              chunk->rows))
        return damaged(reader, error);
    chunk->number = index + 1;
    return true;
}

/* For a passing use: from wherever the chunk is decoded already. */
static bool find_owners(struct object_reader *reader, uint32_t first_id,
                        const struct object **owners, struct error *error)
{
    struct chunk_list *list = &reader->lists[CHUNK_OBJECTS];
    size_t index = (first_id - 1) / OBJECTS_PER_CHUNK;
    struct decoded_chunk *chunk = &list->kept[index % KEPT_CHUNKS];
    if (chunk->number != index + 1)
        chunk = list->passing.number == index + 1 ? &list->passing : &reader->owners;
    if (!load_objects(reader, index, chunk, error))
        return false;
    *owners = (const struct object *)chunk->rows + (first_id - 1) % OBJECTS_PER_CHUNK;
    return true;
}

static bool load_refs(struct object_reader *reader, size_t index, struct decoded_chunk *chunk,
                      struct ref_chunk *result, struct error *error)
{
    *result = (struct ref_chunk){0};
    if (index >= reader->lists[CHUNK_REFS].count)
        return true;
    const struct chunk_head *head = &reader->lists[CHUNK_REFS].heads[index];
    if (chunk->number != index + 1) {
        const struct object *owners;
        if (!make_room(chunk, head->row_count * sizeof(struct ref), error) ||
            !find_owners(reader, head->first_id, &owners, error) ||
            !inflate_chunk(reader, head, reader->raw, error))
            return false;
        if (!chunk_decode_refs(&reader->scratch, head, owners, reader->raw, reader->object_count,
                               chunk->rows))
            return damaged(reader, error);
        chunk->number = index + 1;
    }
    *result = (struct ref_chunk){.count = head->row_count, .refs = chunk->rows};
    return true;
}

static bool load_strings(struct object_reader *reader, size_t index, struct decoded_chunk *chunk,
                         struct string_chunk *result, struct error *error)
{
    *result = (struct string_chunk){0};
    if (index >= reader->lists[CHUNK_STRINGS].count)
        return true;
    const struct chunk_head *head = &reader->lists[CHUNK_STRINGS].heads[index];
    if (chunk->number != index + 1) {
        size_t rows_size = head->row_count * sizeof(struct string_value);
        if (!make_room(chunk, rows_size + head->raw_size, error))
            return false;
        uint8_t *raw = (uint8_t *)chunk->rows + rows_size;
        if (!inflate_chunk(reader, head, raw, error))
            return false;
        if (!chunk_decode_strings(&reader->scratch, head, raw, chunk->rows))
            return damaged(reader, error);
        chunk->number = index + 1;
    }
    *result = (struct string_chunk){.count = head->row_count, .strings = chunk->rows};
    return true;
}

bool object_reader_objects(struct object_reader *reader, size_t index, struct object_chunk *chunk,
                           struct error *error)
{
    struct chunk_list *list = &reader->lists[CHUNK_OBJECTS];
    *chunk = (struct object_chunk){0};
    if (index >= list->count)
        return true;
    follow_scan(reader, CHUNK_OBJECTS, index);
    if (!load_objects(reader, index, &list->passing, error))
        return false;
    *chunk = (struct object_chunk){.first_id = list->heads[index].first_id,
                                   .count = list->heads[index].row_count,
                                   .objects = list->passing.rows};
    return true;
}

bool object_reader_refs(struct object_reader *reader, size_t index, struct ref_chunk *chunk,
                        struct error *error)
{
    follow_scan(reader, CHUNK_REFS, index);
    return load_refs(reader, index, &reader->lists[CHUNK_REFS].passing, chunk, error);
}

bool object_reader_strings(struct object_reader *reader, size_t index, struct string_chunk *chunk,
                           struct error *error)
{
    return load_strings(reader, index, &reader->lists[CHUNK_STRINGS].passing, chunk, error);
}

static struct decoded_chunk *kept_chunk(struct object_reader *reader, enum chunk_kind kind,
                                        size_t index)
{
    return &reader->lists[kind].kept[index % KEPT_CHUNKS];
}

bool object_reader_kept_refs(struct object_reader *reader, size_t index, struct ref_chunk *chunk,
                             struct error *error)
{
    return load_refs(reader, index, kept_chunk(reader, CHUNK_REFS, index), chunk, error);
}

bool object_reader_kept_strings(struct object_reader *reader, size_t index,
                                struct string_chunk *chunk, struct error *error)
{
    return load_strings(reader, index, kept_chunk(reader, CHUNK_STRINGS, index), chunk, error);
}

bool object_reader_string_of(struct object_reader *reader, uint32_t object_id,
                             struct string_value *string, struct error *error)
{
    const struct chunk_list *list = &reader->lists[CHUNK_STRINGS];
    size_t chunk_index = object_reader_string_chunk_of(reader, object_id);
    struct string_chunk chunk;
    *string = (struct string_value){0};
    if (chunk_index == list->count || list->heads[chunk_index].first_id > object_id)
        return true;
    if (!object_reader_kept_strings(reader, chunk_index, &chunk, error))
        return false;
    size_t index = array_count_below(chunk.strings, chunk.count, object_id, object_id);
    if (index < chunk.count && chunk.strings[index].object_id == object_id)
        *string = chunk.strings[index];
    return true;
}

static bool add_layouts(struct object_reader *reader, const struct chunk_head *head,
                        struct error *error)
{
    const uint8_t *at = reader->raw, *end = at + head->raw_size;
    if (!inflate_chunk(reader, head, reader->raw, error))
        return false;
    for (uint64_t size, left = head->row_count; left; left--, at += size) {
        struct value_layout *layout;
        if (!varint_get(&at, end, &size) || size > (size_t)(end - at))
            return damaged(reader, error);
        if (!array_reserve_sized((void **)&reader->layouts, &reader->layout_capacity,
                                 reader->layout_count + 1, sizeof(struct value_layout *), error) ||
            !value_layout_read(at, size, &layout, error))
            return false;
        if (!layout)
            return damaged(reader, error);
        reader->layouts[reader->layout_count++] = layout;
    }
    return at == end || damaged(reader, error);
}

static bool load_layouts(struct object_reader *reader, struct error *error)
{
    const struct chunk_list *list = &reader->lists[CHUNK_VALUE_LAYOUTS];
    for (; reader->layout_chunks_read < list->count; reader->layout_chunks_read++) {
        size_t count_before = reader->layout_count;
        if (add_layouts(reader, &list->heads[reader->layout_chunks_read], error))
            continue;
        while (reader->layout_count > count_before)
            free(reader->layouts[--reader->layout_count]);
        return false;
    }
    return true;
}

static bool load_values(struct object_reader *reader, const struct chunk_head *head,
                        struct decoded_chunk *chunk, struct error *error)
{
    size_t runs_size = head->row_count * sizeof(struct value_run);
    if (!load_layouts(reader, error) ||
        !make_room(chunk, runs_size + MAX_CHUNK_CELLS * sizeof(uint64_t), error) ||
        !inflate_chunk(reader, head, reader->raw, error))
        return false;
    struct value_run *runs = chunk->rows;
    if (!chunk_decode_values(&reader->scratch, head, reader->raw, runs,
                             (uint64_t *)(runs + head->row_count)))
        return damaged(reader, error);
    for (const struct value_run *run = runs; run < runs + head->row_count; run++)
        if (run->layout >= reader->layout_count ||
            run->width != reader->layouts[run->layout]->field_count)
            return damaged(reader, error);
    return true;
}

bool object_reader_values(struct object_reader *reader, size_t index, bool is_kept,
                          struct value_chunk *result, struct error *error)
{
    struct chunk_list *list = &reader->lists[CHUNK_VALUES];
    *result = (struct value_chunk){0};
    if (index >= list->count)
        return true;
    struct decoded_chunk *chunk =
        is_kept ? kept_chunk(reader, CHUNK_VALUES, index) : &list->passing;
    if (chunk->number != index + 1 && !load_values(reader, &list->heads[index], chunk, error))
        return false;
    chunk->number = index + 1;
    *result = (struct value_chunk){.count = list->heads[index].row_count,
                                   .runs = chunk->rows,
                                   .layouts = reader->layouts,
                                   .layout_count = reader->layout_count};
    return true;
}

bool object_reader_get(struct object_reader *reader, uint32_t object_id, struct object *object,
                       struct error *error)
{
    if (object_id < 1 || object_id > reader->object_count)
        return error_set(error, "snapshot %lld has no object %u; ids run from 1 to %u",
                         (long long)reader->snapshot_id, object_id, reader->object_count);
    size_t index = (object_id - 1) / OBJECTS_PER_CHUNK;
    struct decoded_chunk *chunk = kept_chunk(reader, CHUNK_OBJECTS, index);
    if (!load_objects(reader, index, chunk, error))
        return false;
    *object = ((const struct object *)chunk->rows)[(object_id - 1) % OBJECTS_PER_CHUNK];
    return true;
}

/* How many of the ascending addresses, `stride` bytes apart, are at or below `address`. */
static size_t count_up_to(const uint64_t *first, size_t stride, size_t count, uint64_t address)
{
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (*(const uint64_t *)((const char *)first + middle * stride) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool object_reader_rank(struct object_reader *reader, uint64_t address, uint32_t *count,
                        struct error *error)
{
    const struct chunk_list *list = &reader->lists[CHUNK_OBJECTS];
    *count = 0;
    if (list->count == 0 || address < list->heads[0].first_address)
        return true;
    size_t index =
        count_up_to(&list->heads->first_address, sizeof *list->heads, list->count, address) - 1;
    struct decoded_chunk *chunk = kept_chunk(reader, CHUNK_OBJECTS, index);
    if (!load_objects(reader, index, chunk, error))
        return false;
    const struct object *objects = chunk->rows;
    const struct chunk_head *head = &list->heads[index];
    *count = head->first_id - 1 +
             (uint32_t)count_up_to(&objects->address, sizeof *objects, head->row_count, address);
    return true;
}

bool object_reader_find(struct object_reader *reader, uint64_t address, uint32_t *object_id,
                        struct error *error)
{
    struct object object = {0};
    if (!object_reader_rank(reader, address, object_id, error) ||
        (*object_id && !object_reader_get(reader, *object_id, &object, error)))
        return false;
    if (object.address == 0 ||
        (address != object.address && address - object.address >= object.size))
        *object_id = 0;
    return true;
}

static size_t first_chunk_reaching(const struct chunk_list *list, uint32_t object_id)
{
    return array_count_below(list->heads, list->count, last_id, object_id);
}

uint32_t object_reader_checksum(const struct object_reader *reader)
{
    return reader->heads_checksum;
}

size_t object_reader_ref_chunk_of(const struct object_reader *reader, uint32_t from_id)
{
    return first_chunk_reaching(&reader->lists[CHUNK_REFS], from_id);
}

size_t object_reader_value_chunk_of(const struct object_reader *reader, uint32_t object_id)
{
    return first_chunk_reaching(&reader->lists[CHUNK_VALUES], object_id);
}

size_t object_reader_string_chunk_of(const struct object_reader *reader, uint32_t object_id)
{
    return first_chunk_reaching(&reader->lists[CHUNK_STRINGS], object_id);
}
