#include "formats/fast_writer.h"

#include <endian.h>
#include <string.h>

#include "base/text.h"

void fast_put_bytes(struct fast_writer *writer, const void *bytes, size_t size)
{
    if (size)
        fwrite(bytes, 1, size, writer->out);
    writer->offset += size;
}

void fast_put_byte(struct fast_writer *writer, uint8_t value)
{
    fast_put_bytes(writer, &value, sizeof value);
}

void fast_put_int32(struct fast_writer *writer, uint32_t value)
{
    value = htole32(value);
    fast_put_bytes(writer, &value, sizeof value);
}

void fast_put_int64(struct fast_writer *writer, uint64_t value)
{
    value = htole64(value);
    fast_put_bytes(writer, &value, sizeof value);
}

void fast_put_float(struct fast_writer *writer, float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    fast_put_int32(writer, bits);
}

static uint32_t next_character(const char **text)
{
    struct character character = text_decode(*text, strnlen(*text, 4));
    *text += character.size;
    return character.is_valid ? character.code : TEXT_REPLACEMENT;
}

static void put_code_unit(struct fast_writer *writer, uint32_t unit)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0};
    int tail = (unit >= 0x80) + (unit >= 0x800);
    fast_put_byte(writer, (uint8_t)(leads[tail] | unit >> (6 * tail)));
    while (tail--)
        fast_put_byte(writer, (uint8_t)(0x80 | (unit >> (6 * tail) & 0x3f)));
}

void fast_put_string(struct fast_writer *writer, const char *text)
{
    uint32_t length = text ? 0 : UINT32_MAX;
    for (const char *at = text; at && *at;)
        length += next_character(&at) > 0xffff ? 2 : 1;
    fast_put_int32(writer, length);
    while (text && *text) {
        uint32_t character = next_character(&text);
        if (character > 0xffff) {
            put_code_unit(writer, 0xd800 | (character - 0x10000) >> 10);
            character = 0xdc00 | (character & 0x3ff);
        }
        put_code_unit(writer, character);
    }
}

void fast_put_begin(struct fast_writer *writer, const char *type_name, struct fast_type type)
{
    fast_put_bytes(writer, (uint8_t[]){TAG_BEGIN, TAG_BEGIN, TAG_NULL}, 3);
    fast_put_int32(writer, (uint32_t)type.version);
    fast_put_int32(writer, (uint32_t)type.minimum_reader_version);
    fast_put_string(writer, type_name);
    fast_put_byte(writer, TAG_END);
}

void fast_put_trailer(struct fast_writer *writer)
{
    fast_put_byte(writer, TAG_END);
    uint32_t table = (uint32_t)writer->offset;
    fast_put_int32(writer, 0); /* no regions */
    fast_put_int32(writer, table);
    fast_put_int32(writer, table + 4);
}
