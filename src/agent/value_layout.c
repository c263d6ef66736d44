#include "agent/value_layout.h"

#include <string.h>

static size_t room_left(const struct value_writer *writer)
{
    return (size_t)(writer->message->end - writer->message->at);
}

bool value_writer_is_full(const struct value_writer *writer)
{
    return writer->field_count == VALUE_MAX_FIELDS ||
           room_left(writer) < (size_t)4 * VALUE_PATH_CAPACITY;
}

static bool begin_field(struct value_writer *writer, enum value_type type, uint64_t offset)
{
    if (value_writer_is_full(writer) || offset >= VALUE_MAX_OFFSET)
        return false;
    writer->field_count++;
    message_u(writer->message, type);
    message_u(writer->message, offset);
    message_text(writer->message, writer->path.chars);
    return true;
}

void value_writer_add(struct value_writer *writer, enum value_type type, uint64_t offset)
{
    begin_field(writer, type, offset);
}

bool value_writer_begin_enum(struct value_writer *writer, enum value_type type, uint64_t offset,
                             const char *name)
{
    if (!value_type_size(type)) {
        value_writer_add(writer, VALUE_UNKNOWN, offset);
        return false;
    }
    if (!begin_field(writer, VALUE_ENUM, offset))
        return false;
    message_u(writer->message, type);
    message_text(writer->message, name);
    return true;
}

void value_writer_add_member(struct value_writer *writer, enum value_type type, const char *name,
                             const void *bytes)
{
    /* The other half of the message is for the fields, which matter more than these names. */
    if (!*name || room_left(writer) < (size_t)(writer->message->end - writer->message->start) / 2)
        return;
    uint64_t bits = 0;
    memcpy(&bits, bytes, value_type_size(type));
    message_text(writer->message, name);
    message_u(writer->message, bits);
}

void value_writer_end_enum(struct value_writer *writer)
{
    message_text(writer->message, "");
}

void value_writer_end_core_struct(struct value_writer *writer, const char *name, uint64_t offset,
                                  uint32_t count_before)
{
    static const struct {
        const char *name;
        enum value_type type;
    } compounds[] = {
        {"System.Decimal", VALUE_DECIMAL},    {"System.Guid", VALUE_GUID},
        {"System.DateTime", VALUE_DATE_TIME}, {"System.DateTimeOffset", VALUE_DATE_TIME_OFFSET},
        {"System.TimeSpan", VALUE_TIME_SPAN}, {"System.DateOnly", VALUE_DATE_ONLY},
        {"System.TimeOnly", VALUE_TIME_ONLY},
    };
    uint32_t part_count = writer->field_count - count_before;
    if (part_count == 0 || part_count > VALUE_MAX_PARTS ||
        offset + 2 * sizeof(uint64_t) > VALUE_MAX_OFFSET)
        return;
    for (size_t i = 0; i < sizeof compounds / sizeof *compounds; i++)
        if (strcmp(name, compounds[i].name) == 0 && begin_field(writer, compounds[i].type, offset))
            message_u(writer->message, part_count);
}
