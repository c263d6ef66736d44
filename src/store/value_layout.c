#include "store/value_layout.h"

#include <stdlib.h>
#include <string.h>

#include "wire/decoder.h"
#include "wire/varint.h"

/* The bytes are read twice: to count, with no arrays, and to fill them. */
struct reading {
    struct decoder decoder;
    struct value_field *fields;
    struct enum_member *members;
    char *names;
    size_t field_count, member_count, names_size;
};

/* Returns its size. */
static size_t read_name(struct reading *reading, const char **name)
{
    struct decoder *decoder = &reading->decoder;
    size_t size = decode_unsigned(decoder, WIRE_MAX_TEXT);
    if (size > (size_t)(decoder->end - decoder->at) || memchr(decoder->at, 0, size))
        decoder->is_bad = true;
    size = decoder->is_bad ? 0 : size;
    if (reading->names) {
        *name = memcpy(reading->names + reading->names_size, decoder->at, size);
        reading->names[reading->names_size + size] = 0;
    }
    decoder->at += size;
    reading->names_size += size + 1;
    return size;
}

static void read_enum(struct reading *reading, struct value_field *field)
{
    field->primitive = (enum value_type)decode_unsigned(&reading->decoder, VALUE_ENUM);
    read_name(reading, &field->enum_name);
    field->members = reading->members ? reading->members + reading->member_count : NULL;
    for (struct enum_member member; read_name(reading, &member.name); field->member_count++) {
        member.bits = decode_unsigned(&reading->decoder, UINT64_MAX);
        if (reading->members)
            reading->members[reading->member_count] = member;
        reading->member_count++;
    }
}

static void read_field(struct reading *reading)
{
    struct decoder *decoder = &reading->decoder;
    struct value_field field = {0};
    field.type = (enum value_type)decode_unsigned(decoder, VALUE_TYPE_LIMIT - 1);
    field.offset = (uint32_t)decode_unsigned(decoder, VALUE_MAX_OFFSET - 1);
    read_name(reading, &field.name);
    if (field.type == VALUE_ENUM)
        read_enum(reading, &field);
    else if (value_type_is_compound(field.type))
        field.part_count = (uint32_t)decode_unsigned(decoder, VALUE_MAX_PARTS);
    else
        field.primitive = field.type;
    bool is_stored = field.type != VALUE_UNKNOWN && !value_type_is_compound(field.type);
    if ((is_stored && !value_type_size(field.primitive)) ||
        field.part_count > reading->field_count || reading->field_count == VALUE_MAX_FIELDS)
        decoder->is_bad = true;
    if (reading->fields) {
        reading->fields[reading->field_count] = field;
        for (uint32_t i = 1; i <= field.part_count; i++)
            reading->fields[reading->field_count - i].is_part = true;
    }
    reading->field_count++;
}

static void read_all(struct reading *reading, struct value_layout *layout)
{
    layout->array_start = (uint32_t)decode_unsigned(&reading->decoder, VALUE_MAX_OFFSET);
    layout->element_size = (uint32_t)decode_unsigned(&reading->decoder, UINT32_MAX);
    while (decoder_has_more(&reading->decoder))
        read_field(reading);
    layout->field_count = (uint32_t)reading->field_count;
}

bool value_layout_read(const uint8_t *bytes, size_t size, struct value_layout **result,
                       struct error *error)
{
    struct reading counts = {.decoder = decoder_over(bytes, size)};
    *result = NULL;
    read_all(&counts, &(struct value_layout){0});
    if (counts.decoder.is_bad || size > MAX_VALUE_LAYOUT_SIZE)
        return true;
    struct value_layout *layout =
        calloc(1, sizeof *layout + counts.field_count * sizeof *layout->fields +
                      counts.member_count * sizeof(struct enum_member) + counts.names_size + size);
    if (!layout)
        return error_no_memory(error);
    struct reading reading = {.decoder = decoder_over(bytes, size), .fields = layout->fields};
    reading.members = (struct enum_member *)(layout->fields + counts.field_count);
    reading.names = (char *)(reading.members + counts.member_count);
    layout->bytes = memcpy(reading.names + counts.names_size, bytes, size);
    layout->size = size;
    read_all(&reading, layout);
    for (uint32_t i = 0; i < layout->field_count; i++) {
        uint32_t end = layout->fields[i].offset + value_type_size(layout->fields[i].primitive);
        layout->extent = end > layout->extent ? end : layout->extent;
    }
    if (layout->element_size && layout->extent > layout->element_size)
        free(layout);
    else
        *result = layout;
    return true;
}

bool value_type_is_signed(enum value_type primitive)
{
    return primitive == VALUE_INT8 || primitive == VALUE_INT16 || primitive == VALUE_INT32 ||
           primitive == VALUE_INT64 || primitive == VALUE_NATIVE_INT;
}

uint64_t value_to_cell(enum value_type primitive, uint64_t bits)
{
    unsigned unused = 64 - 8 * value_type_size(primitive);
    if (unused == 64)
        return 0;
    return value_type_is_signed(primitive) ? zigzag_encode((int64_t)(bits << unused) >> unused)
                                           : bits << unused >> unused;
}

uint64_t value_from_cell(enum value_type primitive, uint64_t cell)
{
    return value_type_is_signed(primitive) ? (uint64_t)zigzag_decode(cell) : cell;
}
