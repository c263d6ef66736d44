/* Objects and references: scans of them, and look-ups by id and by address. */
#include "store/objects.h"

#include "store/object_reader.h"

/* After so many chunks in a row, with as many left, a scan reads ahead. */
enum { STEPS_OF_A_SCAN = 4 };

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
                              .fetch = object_reader_fetch,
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

enum detail { ALL_FIELDS, ONLY_CLASS_IDS };

static bool load_objects(struct object_reader *reader, size_t index, enum detail detail,
                         struct decoded_chunk *chunk, struct error *error)
{
    if (chunk->number == index + 1)
        return true;
    const struct chunk_head *head = &reader->lists[CHUNK_OBJECTS].heads[index];
    if (!decoded_chunk_make_room(chunk, head->row_count * sizeof(struct object), error) ||
        !object_reader_inflate(reader, head, reader->raw, error))
        return false;
    bool is_decoded = detail == ONLY_CLASS_IDS
                          ? chunk_decode_classes(&reader->scratch, head, reader->raw, chunk->rows)
                          : chunk_decode_objects(&reader->scratch, head, reader->raw,
                                                 reader->max_class_id, chunk->rows);
    if (!is_decoded)
        return object_reader_damaged(reader, error);
    chunk->number = index + 1;
    return true;
}

/* For a passing use of their class ids: from wherever the chunk is decoded already. */
static bool find_owners(struct object_reader *reader, uint32_t first_id,
                        const struct object **owners, struct error *error)
{
    struct chunk_list *list = &reader->lists[CHUNK_OBJECTS];
    size_t index = (first_id - 1) / OBJECTS_PER_CHUNK;
    struct decoded_chunk *chunk = &list->kept[index % KEPT_CHUNKS];
    if (chunk->number != index + 1)
        chunk = list->passing.number == index + 1 ? &list->passing : &reader->owners;
    if (chunk == &reader->owners && !load_objects(reader, index, ONLY_CLASS_IDS, chunk, error))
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
        if (!decoded_chunk_make_room(chunk, head->row_count * sizeof(struct ref), error) ||
            !find_owners(reader, head->first_id, &owners, error) ||
            !object_reader_inflate(reader, head, reader->raw, error))
            return false;
        if (!chunk_decode_refs(&reader->scratch, head, owners, reader->raw, reader->object_count,
                               chunk->rows))
            return object_reader_damaged(reader, error);
        chunk->number = index + 1;
    }
    *result = (struct ref_chunk){.count = head->row_count, .refs = chunk->rows};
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
    if (!load_objects(reader, index, ALL_FIELDS, &list->passing, error))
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

bool object_reader_kept_refs(struct object_reader *reader, size_t index, struct ref_chunk *chunk,
                             struct error *error)
{
    return load_refs(reader, index, kept_chunk(reader, CHUNK_REFS, index), chunk, error);
}

bool object_reader_get(struct object_reader *reader, uint32_t object_id, struct object *object,
                       struct error *error)
{
    if (object_id < 1 || object_id > reader->object_count)
        return error_set(error, "snapshot %lld has no object %u; ids run from 1 to %u",
                         (long long)reader->snapshot_id, object_id, reader->object_count);
    size_t index = (object_id - 1) / OBJECTS_PER_CHUNK;
    struct decoded_chunk *chunk = kept_chunk(reader, CHUNK_OBJECTS, index);
    if (!load_objects(reader, index, ALL_FIELDS, chunk, error))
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
    if (!load_objects(reader, index, ALL_FIELDS, chunk, error))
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
