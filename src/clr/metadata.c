#include "clr/metadata.h"

#include <string.h>

/* The first type of each module only holds its global members. */
enum { GLOBAL_TYPE_ROW = 1 };

static const struct metadata_tables *tables_of(const struct metadata *metadata)
{
    return &((const struct image_metadata *)metadata)->tables;
}

/* Returns the bytes of one character, or as many as the runtime replaces with one U+FFFD. */
static size_t measure_character(const uint8_t *at, bool *is_valid)
{
    uint8_t lead = at[0];
    size_t needed = lead < 0xc2 || lead > 0xf4 ? 1
                    : lead < 0xe0              ? 2
                    : lead < 0xf0              ? 3
                                               : 4,
           size = 1;
    /* Not a longer form than needed, no surrogate, and nothing past U+10FFFF. */
    uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    *is_valid = lead < 0x80 || needed > 1;
    for (; *is_valid && size < needed && (at[size] & 0xc0) == 0x80; size++)
        *is_valid = at[1] >= lowest && at[1] <= highest;
    *is_valid &= size == needed;
    return size;
}

/* False if it has bytes that are not UTF-8, for which it adds U+FFFD. */
static bool add_string(struct text *text, const char *string)
{
    size_t ascii = 0;
    while (ascii < text->capacity && string[ascii] && (uint8_t)string[ascii] < 0x80)
        ascii++;
    if (!string[ascii]) {
        text_add(text, string);
        return true;
    }
    bool is_all_valid = true;
    for (size_t left = text->capacity; *string && left > 0; left--) {
        bool is_valid;
        char character[5] = {0};
        size_t size = measure_character((const uint8_t *)string, &is_valid);
        text_add(text, is_valid ? memcpy(character, string, size) : "\xef\xbf\xbd");
        is_all_valid &= is_valid;
        string += size;
    }
    return is_all_valid;
}

/* As in the runtime's API, a type whose name is not UTF-8 has none. */
static bool add_type_name(struct text *name, const char *space, const char *own_name)
{
    size_t start = name->size;
    bool is_valid = add_string(name, space);
    text_add(name, *space ? "." : "");
    is_valid &= add_string(name, own_name);
    if (!is_valid)
        text_cut(name, start);
    return is_valid;
}

static uint32_t enclosing_type(const struct metadata_tables *tables, uint32_t type)
{
    return tables_token(tables, COLUMN_NESTED_ENCLOSING_TYPE,
                        tables_find(tables, COLUMN_NESTED_TYPE, type, 0));
}

static uint32_t type_of_method(const struct metadata_tables *tables, uint32_t method)
{
    uint32_t place = TOKEN_ROW(method);
    if (tables->shapes[TABLE_METHOD_PTR].row_count) {
        place = tables->shapes[TABLE_METHOD_PTR].row_count;
        while (place && tables_number(tables, COLUMN_LISTED_METHOD, place) != TOKEN_ROW(method))
            place--;
    }
    uint32_t row = tables_run_owner(tables, COLUMN_TYPE_FIRST_METHOD, place);
    return row > GLOBAL_TYPE_ROW ? TOKEN_TYPE_DEFINITION | row : 0;
}

static bool read_item(const struct metadata *metadata, uint32_t token, struct metadata_item *item,
                      struct text *name)
{
    const struct metadata_tables *tables = tables_of(metadata);
    const char *space = NULL, *own_name;
    uint32_t row = TOKEN_ROW(token), scope;
    if (!tables_have(tables, token))
        return false;
    switch (TOKEN_KIND(token)) {
    case TOKEN_TYPE_DEFINITION:
        item->flags = tables_number(tables, COLUMN_TYPE_FLAGS, row);
        item->owner = type_flags_say_nested(item->flags) ? enclosing_type(tables, token) : 0;
        space = tables_string(tables, COLUMN_TYPE_NAMESPACE, row);
        own_name = tables_string(tables, COLUMN_TYPE_NAME, row);
        break;
    case TOKEN_TYPE_REFERENCE:
        scope = tables_token(tables, COLUMN_TYPE_REF_SCOPE, row);
        item->owner = TOKEN_KIND(scope) == TOKEN_TYPE_REFERENCE ? scope : 0;
        space = tables_string(tables, COLUMN_TYPE_REF_NAMESPACE, row);
        own_name = tables_string(tables, COLUMN_TYPE_REF_NAME, row);
        break;
    case TOKEN_FIELD:
        if (!metadata_item_set_type(item, tables_blob(tables, COLUMN_FIELD_SIGNATURE, row)))
            return false;
        item->flags = tables_number(tables, COLUMN_FIELD_FLAGS, row);
        own_name = tables_string(tables, COLUMN_FIELD_NAME, row);
        /* Only for those who want the name too: a search through all fields need not pay for it. */
        if (name && item->flags & FIELD_IS_LITERAL)
            item->constant = tables_blob(tables, COLUMN_CONSTANT_VALUE,
                                         tables_find(tables, COLUMN_CONSTANT_PARENT, token, 0));
        break;
    case TOKEN_METHOD:
        item->flags = tables_number(tables, COLUMN_METHOD_FLAGS, row);
        item->owner = type_of_method(tables, token);
        own_name = tables_string(tables, COLUMN_METHOD_NAME, row);
        break;
    default:
        return false;
    }
    if (name && space)
        return add_type_name(name, space, own_name);
    if (name)
        add_string(name, own_name);
    return true;
}

static void visit_fields(const struct metadata *metadata, uint32_t type, field_visitor *visit,
                         void *context)
{
    const struct metadata_tables *tables = tables_of(metadata);
    struct row_run run = tables_run(tables, COLUMN_TYPE_FIRST_FIELD, TOKEN_ROW(type));
    bool is_listed = tables->shapes[TABLE_FIELD_PTR].row_count;
    for (uint32_t row = run.first; row < run.end; row++) {
        uint32_t field =
            is_listed ? tables_token(tables, COLUMN_LISTED_FIELD, row) : TOKEN_FIELD | row;
        if (field)
            visit(context, field);
    }
}

static bool has_attribute(const struct metadata *metadata, uint32_t token, const char *attribute)
{
    const struct metadata_tables *tables = tables_of(metadata);
    for (uint32_t row = 0; (row = tables_find(tables, COLUMN_ATTRIBUTE_PARENT, token, row));) {
        uint32_t constructor = tables_token(tables, COLUMN_ATTRIBUTE_CONSTRUCTOR, row);
        uint32_t type = TOKEN_KIND(constructor) == TOKEN_METHOD
                            ? type_of_method(tables, constructor)
                            : tables_token(tables, COLUMN_MEMBER_REF_TYPE, TOKEN_ROW(constructor));
        char memory[MAX_ATTRIBUTE_NAME];
        struct text name = text_begin(memory, sizeof memory);
        struct metadata_item item;
        if (metadata_read(metadata, type, &item, &name) && strcmp(name.chars, attribute) == 0)
            return true;
    }
    return false;
}

static const struct metadata image_source = {
    .read = read_item, .visit_fields = visit_fields, .has_attribute = has_attribute};

bool image_metadata_open(struct image_metadata *image, const uint8_t *bytes, size_t size)
{
    image->metadata = image_source;
    return tables_open(&image->tables, bytes, size);
}

bool image_metadata_open_any(struct image_metadata *image, const uint8_t *bytes, size_t size)
{
    image->metadata = image_source;
    return tables_open_any(&image->tables, bytes, size);
}

void image_metadata_add_assembly_name(const struct image_metadata *image, struct text *name)
{
    add_string(name, tables_string(&image->tables, COLUMN_ASSEMBLY_NAME, 1));
}
