#include "formats/fast_reader.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

bool fast_has_signature(const uint8_t *data, size_t size)
{
    static const char signature[] = "\x14\0\0\0" FAST_SIGNATURE;
    return size >= sizeof signature - 1 && memcmp(data, signature, sizeof signature - 1) == 0;
}

void fast_fail(struct fast_reader *reader, const char *problem)
{
    if (!reader->problem)
        reader->problem = problem;
    reader->at = reader->end;
}

const uint8_t *fast_bytes(struct fast_reader *reader, size_t size)
{
    if (size > (size_t)(reader->end - reader->at)) {
        fast_fail(reader, "it ends too early");
        return NULL;
    }
    reader->at += size;
    return reader->at - size;
}

static uint64_t read_number(struct fast_reader *reader, size_t size)
{
    uint64_t value = 0;
    const uint8_t *bytes = fast_bytes(reader, size);
    if (bytes)
        memcpy(&value, bytes, size);
    return le64toh(value);
}

uint8_t fast_byte(struct fast_reader *reader)
{
    return (uint8_t)read_number(reader, 1);
}

int32_t fast_int32(struct fast_reader *reader)
{
    return (int32_t)read_number(reader, 4);
}

int64_t fast_int64(struct fast_reader *reader)
{
    return (int64_t)read_number(reader, 8);
}

float fast_float(struct fast_reader *reader)
{
    int32_t bits = fast_int32(reader);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

uint32_t fast_count(struct fast_reader *reader, size_t item_size)
{
    int32_t count = fast_int32(reader);
    if (count >= 0 && (size_t)count <= (size_t)(reader->end - reader->at) / item_size)
        return (uint32_t)count;
    fast_fail(reader, "it ends too early");
    return 0;
}

/* Each UTF-16 code unit is coded as UTF-8 would code a character of that number. */
static uint32_t read_code_unit(struct fast_reader *reader)
{
    uint32_t first = fast_byte(reader);
    if (first < 0x80)
        return first;
    uint32_t second = fast_byte(reader) & 0x3fU;
    if (first < 0xe0)
        return (first & 0x1f) << 6 | second;
    return (first & 0xf) << 12 | second << 6 | (fast_byte(reader) & 0x3fU);
}

char *fast_string(struct fast_reader *reader)
{
    struct fast_reader ahead = *reader;
    if (fast_int32(&ahead) < 0) {
        *reader = ahead;
        return NULL;
    }
    uint32_t length = fast_count(reader, 1);
    char *text = malloc((size_t)length * 3 + 1), *at = text;
    if (!text) {
        fast_fail(reader, "a text in it does not fit in memory");
        return NULL;
    }
    while (length-- && !reader->problem) {
        uint32_t character = read_code_unit(reader);
        ahead = *reader;
        uint32_t joined = length ? text_join_surrogates(character, read_code_unit(&ahead)) : 0;
        if (joined) {
            character = joined;
            *reader = ahead;
            length--;
        }
        at = text_encode(at, character ? character : TEXT_REPLACEMENT);
    }
    *at = '\0';
    return text;
}

bool fast_accept(struct fast_reader *reader, enum fast_tag tag)
{
    if (reader->at == reader->end || *reader->at != tag)
        return false;
    reader->at++;
    return true;
}

static void expect(struct fast_reader *reader, enum fast_tag tag)
{
    if (fast_byte(reader) != tag)
        fast_fail(reader, "a part of it is out of place");
}

static void go_to(struct fast_reader *reader, int64_t offset)
{
    if (reader->problem || offset < 0 || offset > reader->end - reader->start)
        fast_fail(reader, "it points outside itself");
    else
        reader->at = reader->start + offset;
}

static void read_type(struct fast_reader *reader, const char *type_name, struct fast_type *type)
{
    expect(reader, TAG_BEGIN);
    expect(reader, TAG_NULL);
    type->version = fast_int32(reader);
    type->minimum_reader_version = fast_int32(reader);
    uint32_t length = fast_count(reader, 1);
    const uint8_t *name = fast_bytes(reader, length);
    if (name && (length != strlen(type_name) || memcmp(name, type_name, length) != 0))
        fast_fail(reader, "it holds something other than a heap");
    expect(reader, TAG_END);
}

bool fast_begin_object(struct fast_reader *reader, const char *type_name, struct fast_type *type)
{
    if (fast_accept(reader, TAG_NULL))
        return false;
    expect(reader, TAG_BEGIN);
    if (fast_accept(reader, TAG_REFERENCE)) {
        int32_t offset = fast_int32(reader);
        struct fast_reader earlier = *reader;
        go_to(&earlier, offset);
        read_type(&earlier, type_name, type);
        if (earlier.problem)
            fast_fail(reader, earlier.problem);
    } else {
        read_type(reader, type_name, type);
    }
    return !reader->problem;
}

void fast_end_object(struct fast_reader *reader)
{
    /* Later versions may add tagged values, which older readers are meant to pass over. */
    for (;;) {
        if (fast_accept(reader, TAG_BYTE))
            fast_byte(reader);
        else if (fast_accept(reader, TAG_STRING))
            free(fast_string(reader));
        else if (fast_accept(reader, TAG_REGION))
            fast_skip_region(reader);
        else
            break;
    }
    expect(reader, TAG_END);
}

void fast_skip_region(struct fast_reader *reader)
{
    uint32_t index = (uint32_t)fast_int32(reader);
    const uint8_t *region = reader->at;
    go_to(reader, reader->end - reader->start - 4);
    go_to(reader, (uint32_t)fast_int32(reader)); /* the trailer */
    go_to(reader, (uint32_t)fast_int32(reader)); /* the table */
    if (index >= fast_count(reader, 4))
        fast_fail(reader, "it points outside itself");
    fast_bytes(reader, (size_t)index * 4);
    go_to(reader, (uint32_t)fast_int32(reader));
    if (reader->at < region)
        fast_fail(reader, "a part of it is out of place");
}
