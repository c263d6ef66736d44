#include "record/object_text.h"

#include "base/text.h"
#include "wire/string_hash.h"

static uint32_t code_unit(const uint8_t *text, size_t index)
{
    return text[index * 2] | (uint32_t)text[index * 2 + 1] << 8;
}

/* `out` has three bytes for each code unit. */
static uint32_t utf16_to_utf8(const uint8_t *text, size_t length, char *out)
{
    char *at = out;
    for (size_t i = 0; i < length; i++) {
        uint32_t unit = code_unit(text, i);
        uint32_t joined = i + 1 < length ? text_join_surrogates(unit, code_unit(text, i + 1)) : 0;
        at = text_encode(at, joined ? joined : unit);
        i += joined != 0;
    }
    return (uint32_t)(at - out);
}

/* What the agent would have sent for the same text in UTF-16. */
static uint64_t hash_ascii(const uint8_t *text, size_t length)
{
    uint16_t units[WIRE_MAX_STRING_CHARS] = {0};
    for (size_t i = 0; i < length; i++)
        units[i] = text[i];
    return string_hash(units, length * sizeof *units);
}

bool object_text_store(const struct streamed_object *object, struct snapshot_writer *writer,
                       struct error *error)
{
    char text[WIRE_MAX_STRING_CHARS * 3];
    struct string_value value = {.length = object->text_length, .text = text};
    if (object->is_ascii) {
        value.text = (const char *)object->kept_text;
        value.text_size = object->kept_length;
        value.hash = hash_ascii(object->kept_text, object->kept_length);
    } else {
        value.text_size = utf16_to_utf8(object->kept_text, object->kept_length, text);
        value.hash = object->text_hash;
    }
    return snapshot_writer_add_string(writer, &value, error);
}
