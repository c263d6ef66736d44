/* The field numbers are those of proto/profile.proto in google/pprof. Each name is one function
 * and one location, whose ids are the name's number plus one. */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/text.h"
#include "formats/buffer.h"
#include "formats/stack_export.h"
#include "wire/varint.h"

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE_TYPE = 1, VALUE_TYPE_UNIT = 2 };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2 };
enum { MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7 };
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4 };
enum { WIRE_TYPE_NUMBER = 0, WIRE_TYPE_SIZED = 2 };

/* Positions in the string table, where each of the tree's names follows these with its file. */
enum {
    STRING_EMPTY,
    STRING_COUNT_TYPE,
    STRING_COUNT_UNIT,
    STRING_BYTES_TYPE,
    STRING_BYTES_UNIT,
    STRING_COMMENT,
    STRING_LIVE_COUNT_TYPE,
    STRING_LIVE_BYTES_TYPE,
    STRING_FIRST_NAME
};

/* A message is built in the buffer below its parent's, and then moved up. */
struct encoder {
    struct buffer profile, message, inner;
};

static void put_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t bytes[VARINT_MAX_SIZE];
    buffer_add(buffer, bytes, (size_t)(varint_put(bytes, value) - bytes));
}

static void put_number(struct buffer *buffer, unsigned field, uint64_t value)
{
    put_varint(buffer, field << 3 | WIRE_TYPE_NUMBER);
    put_varint(buffer, value);
}

static void move_up(struct buffer *parent, unsigned field, struct buffer *child)
{
    put_varint(parent, field << 3 | WIRE_TYPE_SIZED);
    put_varint(parent, child->size);
    buffer_add(parent, child->data, child->size);
    parent->has_failed |= child->has_failed;
    child->size = 0;
}

/* Escaped, because protobuf wants valid UTF-8 and pprof prints names to the terminal. */
static void put_string(struct encoder *encoder, const char *text)
{
    size_t size = strlen(text);
    char *escaped = malloc(TEXT_ESCAPE_GROWTH * size + 1);
    if (escaped)
        buffer_add(&encoder->message, escaped, text_escape(text, size, escaped));
    else
        encoder->message.has_failed = true;
    free(escaped);
    move_up(&encoder->profile, PROFILE_STRING, &encoder->message);
}

static void put_sample_type(struct encoder *encoder, uint64_t type, uint64_t unit)
{
    put_number(&encoder->message, VALUE_TYPE_TYPE, type);
    put_number(&encoder->message, VALUE_TYPE_UNIT, unit);
    move_up(&encoder->profile, PROFILE_SAMPLE_TYPE, &encoder->message);
}

static void put_header(struct encoder *encoder, const struct pprof_header *header,
                       const struct stack_tree *tree)
{
    const char *const strings[STRING_FIRST_NAME] = {
        [STRING_EMPTY] = "",
        [STRING_COUNT_TYPE] = header->count_type,
        [STRING_COUNT_UNIT] = "count",
        [STRING_BYTES_TYPE] = header->bytes_type,
        [STRING_BYTES_UNIT] = "bytes",
        [STRING_COMMENT] = header->comment,
        [STRING_LIVE_COUNT_TYPE] = "inuse_objects",
        [STRING_LIVE_BYTES_TYPE] = "inuse_space",
    };
    for (size_t i = 0; i < STRING_FIRST_NAME; i++)
        put_string(encoder, strings[i]);
    if (!tree->lacks_counts)
        put_sample_type(encoder, STRING_COUNT_TYPE, STRING_COUNT_UNIT);
    put_sample_type(encoder, STRING_BYTES_TYPE, STRING_BYTES_UNIT);
    if (tree->has_live) {
        put_sample_type(encoder, STRING_LIVE_COUNT_TYPE, STRING_COUNT_UNIT);
        put_sample_type(encoder, STRING_LIVE_BYTES_TYPE, STRING_BYTES_UNIT);
    }
    put_number(&encoder->profile, PROFILE_DEFAULT_SAMPLE_TYPE, STRING_BYTES_TYPE);
    put_number(&encoder->profile, PROFILE_COMMENT, STRING_COMMENT);
    put_number(&encoder->profile, PROFILE_TIME, (uint64_t)header->unix_ns);
    /* Without a mapping that says so, pprof looks for a binary to take names from. */
    put_number(&encoder->message, MAPPING_ID, 1);
    put_number(&encoder->message, MAPPING_HAS_FUNCTIONS, 1);
    move_up(&encoder->profile, PROFILE_MAPPING, &encoder->message);
}

static void put_name(struct encoder *encoder, const struct stack_tree *tree, uint32_t name)
{
    struct stack_name source = stack_tree_name_at(tree, name);
    uint64_t first_string = STRING_FIRST_NAME + 2 * (uint64_t)name;
    put_string(encoder, source.text);
    put_string(encoder, source.file);
    put_number(&encoder->message, FUNCTION_ID, name + 1);
    put_number(&encoder->message, FUNCTION_NAME, first_string);
    if (source.line)
        put_number(&encoder->message, FUNCTION_FILE, first_string + 1);
    move_up(&encoder->profile, PROFILE_FUNCTION, &encoder->message);
    put_number(&encoder->message, LOCATION_ID, name + 1);
    put_number(&encoder->message, LOCATION_MAPPING, 1);
    put_number(&encoder->inner, LINE_FUNCTION, name + 1);
    if (source.line)
        put_number(&encoder->inner, LINE_NUMBER, (uint64_t)source.line);
    move_up(&encoder->message, LOCATION_LINE, &encoder->inner);
    move_up(&encoder->profile, PROFILE_LOCATION, &encoder->message);
}

static void put_sample(struct encoder *encoder, const struct stack_tree *tree, size_t frame)
{
    for (size_t at = frame; at != STACK_TOP; at = tree->frames[at].parent)
        put_varint(&encoder->inner, tree->frames[at].name + 1);
    move_up(&encoder->message, SAMPLE_LOCATIONS, &encoder->inner);
    if (!tree->lacks_counts)
        put_varint(&encoder->inner, (uint64_t)tree->frames[frame].count);
    put_varint(&encoder->inner, (uint64_t)tree->frames[frame].bytes);
    if (tree->has_live) {
        put_varint(&encoder->inner, (uint64_t)tree->frames[frame].live_count);
        put_varint(&encoder->inner, (uint64_t)tree->frames[frame].live_bytes);
    }
    move_up(&encoder->message, SAMPLE_VALUES, &encoder->inner);
    move_up(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
}

static bool write_gzipped(const struct buffer *buffer, FILE *out, struct error *error)
{
    enum { WINDOW_WITH_GZIP_HEADER = 15 + 16, MEMORY_LEVEL = 8 };
    if (buffer->size > UINT32_MAX)
        return error_set(error, "the profile is too large for pprof; export it with --to folded");
    z_stream stream = {.next_in = buffer->data, .avail_in = (uInt)buffer->size};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, WINDOW_WITH_GZIP_HEADER,
                     MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        return error_no_memory(error);
    int status;
    do {
        uint8_t block[1 << 16];
        stream.next_out = block;
        stream.avail_out = sizeof block;
        status = deflate(&stream, Z_FINISH);
        fwrite(block, 1, sizeof block - stream.avail_out, out);
    } while (status == Z_OK);
    deflateEnd(&stream);
    return status == Z_STREAM_END || error_no_memory(error);
}

bool pprof_write(const struct stack_tree *tree, const struct pprof_header *header, FILE *out,
                 struct error *error)
{
    struct encoder encoder = {0};
    put_header(&encoder, header, tree);
    for (uint32_t name = 0; name < tree->names.count; name++)
        put_name(&encoder, tree, name);
    for (size_t frame = STACK_TOP + 1; frame < tree->frame_count; frame++)
        if (tree->frames[frame].count || tree->frames[frame].bytes ||
            tree->frames[frame].live_bytes)
            put_sample(&encoder, tree, frame);
    bool ok = buffer_check(&encoder.profile, error) && write_gzipped(&encoder.profile, out, error);
    free(encoder.profile.data);
    free(encoder.message.data);
    free(encoder.inner.data);
    return ok;
}
