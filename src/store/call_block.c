#include "store/call_block.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "wire/varint.h"

enum column { ID_STEP, PARTS, FLAGS, STATE, METHOD };

bool method_names_set(struct method_names *methods, uint16_t number, const char *name,
                      struct error *error)
{
    if (!array_reserve(&methods->names, &methods->capacity, (size_t)number + 1, error))
        return false;
    free(methods->names[number]);
    methods->names[number] = strndup(name, CALL_MAX_NAME_BYTES - 1);
    return methods->names[number] || error_no_memory(error);
}

void method_names_free(struct method_names *methods)
{
    for (size_t i = 0; i < methods->capacity; i++)
        free(methods->names[i]);
    free((void *)methods->names);
    *methods = (struct method_names){0};
}

bool method_names_decode(struct method_names *methods, const char *raw, size_t size,
                         struct error *error)
{
    uint32_t number = 0;
    for (const char *at = raw; at < raw + size && number <= UINT16_MAX;
         at += strlen(at) + 1, number++)
        if (*at && !method_names_set(methods, (uint16_t)number, at, error))
            return false;
    return true;
}

void call_block_set_row(struct call_columns *columns, size_t row, struct noted_object object,
                        uint32_t id_before)
{
    columns->cells[ID_STEP][row] = object.object_id - id_before - 1;
    columns->cells[PARTS][row] = object.note.parts;
    columns->cells[FLAGS][row] = object.note.flags;
    columns->cells[STATE][row] = zigzag_encode(object.note.state);
    columns->cells[METHOD][row] = object.note.method;
}

size_t call_block_encode(const struct call_columns *columns, size_t row_count, uint8_t *raw)
{
    uint8_t *at = raw;
    for (size_t i = 0; i < CALL_COLUMN_COUNT; i++)
        at = column_put(at, columns->cells[i], row_count);
    return (size_t)(at - raw);
}

bool call_block_decode(struct call_block block, uint64_t object_count, struct call_columns *scratch,
                       struct noted_object *objects)
{
    const uint8_t *at = block.raw;
    for (size_t i = 0; i < CALL_COLUMN_COUNT; i++)
        if (!column_get(&at, block.raw + block.size, scratch->cells[i], block.row_count))
            return false;
    uint64_t id = block.id_before;
    for (size_t row = 0; row < block.row_count; row++) {
        if (scratch->cells[ID_STEP][row] >= object_count - id)
            return false;
        id += scratch->cells[ID_STEP][row] + 1;
        objects[row] =
            (struct noted_object){(uint32_t)id,
                                  {.flags = (uint32_t)scratch->cells[FLAGS][row],
                                   .state = (int32_t)zigzag_decode(scratch->cells[STATE][row]),
                                   .method = (uint16_t)scratch->cells[METHOD][row],
                                   .parts = (uint8_t)scratch->cells[PARTS][row]}};
    }
    return true;
}
