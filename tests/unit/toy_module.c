#include "toy_module.h"

#include <stdlib.h>
#include <string.h>

/* With zeros. */
static void pad_to(struct toy_bytes *out, size_t size)
{
    uint8_t *grown = realloc(out->bytes, size);
    if (!grown)
        abort();
    memset(grown + out->size, 0, size - out->size);
    *out = (struct toy_bytes){grown, size};
}

static void put_bytes(struct toy_bytes *out, const void *bytes, size_t size)
{
    pad_to(out, out->size + size);
    memcpy(out->bytes + out->size - size, bytes, size);
}

static void put(struct toy_bytes *out, uint64_t number, size_t size)
{
    put_bytes(out, &number, size);
}

struct writer {
    struct toy_bytes tables, strings, blobs;
    size_t heap_width, field_width, parent_width;
};

static void put_string(struct writer *writer, const char *string)
{
    put(&writer->tables, *string ? writer->strings.size : 0, writer->heap_width);
    put_bytes(&writer->strings, string, strlen(string) + 1);
}

static void put_blob(struct writer *writer, const char *bytes, size_t size)
{
    put(&writer->tables, writer->blobs.size, writer->heap_width);
    put(&writer->blobs, size, 1);
    put_bytes(&writer->blobs, bytes, size);
}

static void put_reference(struct writer *writer, uint32_t scope, const char *space,
                          const char *name)
{
    put(&writer->tables, scope, 2);
    put_string(writer, name);
    put_string(writer, space);
}

static void put_type(struct writer *writer, uint32_t flags, const char *space, const char *name,
                     uint32_t first_field, uint32_t first_method)
{
    put(&writer->tables, flags, 4);
    put_string(writer, name);
    put_string(writer, space);
    put(&writer->tables, 0, 2);
    put(&writer->tables, first_field, writer->field_width);
    put(&writer->tables, first_method, 2);
}

static void put_field(struct writer *writer, uint32_t flags, const char *name,
                      const char *signature, size_t size)
{
    put(&writer->tables, flags, 2);
    put_string(writer, name);
    put_blob(writer, signature, size);
}

static void put_method(struct writer *writer, const char *name)
{
    put(&writer->tables, 0, 8);
    put_string(writer, name);
    put(&writer->tables, 0, writer->heap_width);
    put(&writer->tables, 1, 2);
}

static void put_attribute(struct writer *writer, uint32_t type, uint32_t constructor)
{
    put(&writer->tables, (type & 0xffffff) << 5 | 3, writer->parent_width);
    put(&writer->tables, constructor, 2);
    put(&writer->tables, 0, writer->heap_width);
}

static void put_header(struct toy_bytes *out, const struct toy_options *options)
{
    const uint32_t counts[64] = {
        [0x01] = 3, [0x02] = 5, [0x04] = 2 + options->filler_fields, [0x06] = 3, [0x0a] = 1,
        [0x0c] = 3, [0x29] = 2};
    uint64_t present = 0;
    for (int table = 0; table < 64; table++)
        present |= (uint64_t)(counts[table] > 0) << table;
    put(out, 0, 4);
    put(out, 2, 2);
    put(out, (options->has_wide_heaps ? 7U : 0) | (options->has_extra_word ? 0x40U : 0), 2);
    put(out, present, 8);
    put(out, options->is_unsorted ? 0 : present, 8);
    for (int table = 0; table < 64; table++)
        if (counts[table])
            put(out, counts[table], 4);
    if (options->has_extra_word)
        put(out, UINT32_MAX, 4);
}

static void put_tables(struct writer *writer, const struct toy_options *options)
{
    enum { IN_ASSEMBLY = 1 << 2 | 2, IN_LIST = 1 << 2 | 3, PUBLIC = 1, NESTED = 2, STATIC = 0x10 };
    enum { FLAGS_CONSTRUCTOR = 1 << 3 | 3, MARK_CONSTRUCTOR = 3 << 3 | 2 };
    put_header(&writer->tables, options);
    put_reference(writer, IN_ASSEMBLY, "System.Collections.Generic", "List`1");
    put_reference(writer, IN_LIST, "", "Enumerator");
    put_reference(writer, IN_ASSEMBLY, "System", "FlagsAttribute");
    put_type(writer, 0, "", "<Module>", 1, 1);
    put_type(writer, PUBLIC, "Shop", "Crate`1", 1, 2);
    put_type(writer, NESTED, "", "Lid`1", 3, 3);
    put_type(writer, PUBLIC, "Shop", "MarkAttribute", 3, 3);
    put_type(writer, NESTED, "", "Loop", 3, 4);
    put_field(writer, 0, "Items", "\x06\x15\x11\x09\x01\x13\x00", 7);
    put_field(writer, STATIC, "Count", "\x06\x08", 2);
    pad_to(&writer->tables,
           writer->tables.size + options->filler_fields * (2 + 2 * writer->heap_width));
    put_method(writer, "Global");
    put_method(writer, options->pack_name ? options->pack_name : "Pack");
    put_method(writer, ".ctor");
    /* The reference to the constructor of [Flags]. */
    put(&writer->tables, 3 << 3 | 1, 2);
    put_string(writer, ".ctor");
    put(&writer->tables, 0, writer->heap_width);
    put_attribute(writer, TOY_CRATE, FLAGS_CONSTRUCTOR);
    put_attribute(writer, options->is_unsorted ? TOY_MARK : TOY_CRATE,
                  options->is_unsorted ? FLAGS_CONSTRUCTOR : MARK_CONSTRUCTOR);
    put_attribute(writer, options->is_unsorted ? TOY_CRATE : TOY_MARK,
                  options->is_unsorted ? MARK_CONSTRUCTOR : FLAGS_CONSTRUCTOR);
    const uint16_t nested_in[2][2] = {{3, 2}, {5, 5}};
    put_bytes(&writer->tables, nested_in[options->is_unsorted], sizeof *nested_in);
    put_bytes(&writer->tables, nested_in[!options->is_unsorted], sizeof *nested_in);
}

struct toy_bytes toy_metadata(struct toy_options options)
{
    uint32_t fields = 2 + options.filler_fields;
    struct writer writer = {.heap_width = options.has_wide_heaps ? 4 : 2,
                            .field_width = fields < 65536 ? 2 : 4,
                            .parent_width = fields < 2048 ? 2 : 4};
    put(&writer.strings, 0, 1);
    put(&writer.blobs, 0, 1);
    put_tables(&writer, &options);

    enum { STREAMS = 3, FIRST_STREAM = 128 };
    const char *names[STREAMS] = {options.tables_name ? options.tables_name : "#~", "#Strings",
                                  "#Blob"};
    const struct toy_bytes streams[STREAMS] = {writer.tables, writer.strings, writer.blobs};
    struct toy_bytes out = {0};
    put_bytes(&out, "BSJB\1\0\1\0\0\0\0\0\4\0\0\0v4\0\0\0\0", 22);
    put(&out, STREAMS, 2);
    for (size_t i = 0, offset = FIRST_STREAM; i < STREAMS; offset += streams[i++].size) {
        put(&out, offset, 4);
        put(&out, streams[i].size, 4);
        put_bytes(&out, names[i], strlen(names[i]) + 1);
        pad_to(&out, (out.size + 3) / 4 * 4);
    }
    pad_to(&out, FIRST_STREAM);
    for (size_t i = 0; i < STREAMS; i++) {
        put_bytes(&out, streams[i].bytes, streams[i].size);
        free(streams[i].bytes);
    }
    return out;
}

struct toy_bytes toy_image(struct toy_bytes metadata, bool is_flat, bool is_64_bit)
{
    enum { PE = 0x40, OPTIONAL = PE + 24, IN_FILE = 0x180, ADDRESS = 0x200, CLI_SIZE = 72 };
    size_t optional_size = is_64_bit ? 240 : 224;
    struct toy_bytes out = {0};
    put_bytes(&out, "MZ", 2);
    pad_to(&out, 0x3c);
    put(&out, PE, 4);
    put_bytes(&out, "PE\0\0\0\0\1", 7); /* with one section */
    pad_to(&out, PE + 20);
    put(&out, optional_size, 4);
    put(&out, is_64_bit ? 0x20b : 0x10b, 2);
    pad_to(&out, OPTIONAL + optional_size - 16);
    put(&out, ADDRESS, 4);
    pad_to(&out, OPTIONAL + optional_size + 12);
    put(&out, ADDRESS, 4);
    put(&out, CLI_SIZE + metadata.size, 4);
    put(&out, IN_FILE, 4);
    size_t section = is_flat ? IN_FILE : ADDRESS;
    pad_to(&out, section + 8);
    put(&out, ADDRESS + CLI_SIZE, 4);
    put(&out, metadata.size, 4);
    pad_to(&out, section + CLI_SIZE);
    put_bytes(&out, metadata.bytes, metadata.size);
    return out;
}
