#include "store/value_cursor.h"

#include "base/array.h"
#include "store/chunk.h"

bool value_cursor_start(struct value_cursor *cursor, struct object_reader *reader,
                        uint32_t first_id, uint32_t last_id, struct error *error)
{
    *cursor = (struct value_cursor){.last_id = last_id,
                                    .is_scan = last_id > (uint64_t)first_id + MAX_CHUNK_RUNS,
                                    .chunk_index = object_reader_value_chunk_of(reader, first_id)};
    struct value_chunk chunk;
    if (!object_reader_values(reader, cursor->chunk_index, !cursor->is_scan, &chunk, error))
        return false;
    cursor->run_index = (uint32_t)array_count_below(chunk.runs, chunk.count, object_id, first_id);
    return true;
}

bool value_cursor_next(struct value_cursor *cursor, struct object_reader *reader,
                       struct field_value *value, struct error *error)
{
    struct value_chunk chunk;
    value->object_id = 0;
    for (;; cursor->chunk_index++, cursor->run_index = 0) {
        if (!object_reader_values(reader, cursor->chunk_index, !cursor->is_scan, &chunk, error))
            return false;
        if (chunk.count == 0 || cursor->run_index < chunk.count)
            break;
    }
    if (chunk.count == 0 || chunk.runs[cursor->run_index].object_id > cursor->last_id)
        return true;

    const struct value_run *run = &chunk.runs[cursor->run_index];
    const struct value_layout *layout = chunk.layouts[run->layout];
    const struct value_field *field = &layout->fields[cursor->cell_index % run->width];
    const uint64_t *cell = &run->cells[cursor->cell_index];
    value->object_id = run->object_id;
    value->field = field;
    value->is_in_array = layout->element_size > 0;
    value->index = run->first + cursor->cell_index / run->width;
    value->length = run->length;
    value->bits = value_from_cell(field->primitive, *cell);
    value->place = cursor->chunk_index * MAX_CHUNK_CELLS + (uint64_t)(cell - chunk.runs[0].cells);
    for (uint32_t i = 0; i < field->part_count; i++) {
        ptrdiff_t back = field->part_count - i;
        value->parts[i] = value_from_cell(field[-back].primitive, cell[-back]);
    }
    if (++cursor->cell_index == run->count * run->width) {
        cursor->cell_index = 0;
        cursor->run_index++;
    }
    return true;
}
