/* What objects hold besides references: the texts of strings, and the values of fields. */
#include <stdlib.h>

#include "base/array.h"
#include "store/object_reader.h"
#include "wire/varint.h"

static bool load_strings(struct object_reader *reader, size_t index, struct decoded_chunk *chunk,
                         struct string_chunk *result, struct error *error)
{
    *result = (struct string_chunk){0};
    if (index >= reader->lists[CHUNK_STRINGS].count)
        return true;
    const struct chunk_head *head = &reader->lists[CHUNK_STRINGS].heads[index];
    if (chunk->number != index + 1) {
        size_t rows_size = head->row_count * sizeof(struct string_value);
        if (!decoded_chunk_make_room(chunk, rows_size + head->raw_size, error))
            return false;
        uint8_t *raw = (uint8_t *)chunk->rows + rows_size;
        if (!object_reader_inflate(reader, head, raw, error))
            return false;
        if (!chunk_decode_strings(&reader->scratch, head, raw, chunk->rows))
            return object_reader_damaged(reader, error);
        chunk->number = index + 1;
    }
    *result = (struct string_chunk){.count = head->row_count, .strings = chunk->rows};
    return true;
}

bool object_reader_strings(struct object_reader *reader, size_t index, struct string_chunk *chunk,
                           struct error *error)
{
    return load_strings(reader, index, &reader->lists[CHUNK_STRINGS].passing, chunk, error);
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
    if (!object_reader_inflate(reader, head, reader->raw, error))
        return false;
    for (uint64_t size, left = head->row_count; left; left--, at += size) {
        struct value_layout *layout;
        if (!varint_get(&at, end, &size) || size > (size_t)(end - at))
            return object_reader_damaged(reader, error);
        if (!array_reserve_sized((void **)&reader->layouts, &reader->layout_capacity,
                                 reader->layout_count + 1, sizeof(struct value_layout *), error) ||
            !value_layout_read(at, size, &layout, error))
            return false;
        if (!layout)
            return object_reader_damaged(reader, error);
        reader->layouts[reader->layout_count++] = layout;
    }
    return at == end || object_reader_damaged(reader, error);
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
        !decoded_chunk_make_room(chunk, runs_size + MAX_CHUNK_CELLS * sizeof(uint64_t), error) ||
        !object_reader_inflate(reader, head, reader->raw, error))
        return false;
    struct value_run *runs = chunk->rows;
    if (!chunk_decode_values(&reader->scratch, head, reader->raw, runs,
                             (uint64_t *)(runs + head->row_count)))
        return object_reader_damaged(reader, error);
    for (const struct value_run *run = runs; run < runs + head->row_count; run++)
        if (run->layout >= reader->layout_count ||
            run->width != reader->layouts[run->layout]->field_count)
            return object_reader_damaged(reader, error);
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
