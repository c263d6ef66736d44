#include "store/object_reader.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/internal.h"

bool object_reader_damaged(const struct object_reader *reader, struct error *error)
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
        return object_reader_damaged(reader, error);
    struct chunk_list *list = &reader->lists[kind];
    if (list->count > 0 && !follows((enum chunk_kind)kind, &head, &list->heads[list->count - 1]))
        return object_reader_damaged(reader, error);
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
        return object_reader_damaged(reader, error);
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
           object_reader_damaged(reader, error);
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

bool object_reader_inflate(struct object_reader *reader, const struct chunk_head *head,
                           uint8_t *raw, struct error *error)
{
    struct inflating chunk = {.head = head, .raw = raw};
    return select_data(reader, head, inflate_row, &chunk, error) &&
           (chunk.is_whole || object_reader_damaged(reader, error));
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

bool object_reader_fetch(void *reader, const struct chunk_head *head, struct chunk_bytes *stored)
{
    struct error ignored;
    stored->size = 0;
    return select_data(reader, head, copy_row, stored, &ignored) && stored->size > 0;
}

bool decoded_chunk_make_room(struct decoded_chunk *chunk, size_t size, struct error *error)
{
    chunk->number = 0;
    if (size <= chunk->capacity)
        return true;
    free(chunk->rows);
    chunk->rows = malloc(size);
    chunk->capacity = chunk->rows ? size : 0;
    return chunk->rows || error_no_memory(error);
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
