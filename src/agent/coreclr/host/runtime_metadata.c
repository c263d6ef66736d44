#include "agent/coreclr/host/runtime_metadata.h"

#include "wire/values.h"

enum import_slot {
    IMPORT_CLOSE_ENUM = 3,
    IMPORT_GET_TYPE_DEF_PROPS = 12,
    IMPORT_GET_TYPE_REF_PROPS = 14,
    IMPORT_ENUM_FIELDS = 20,
    IMPORT_GET_METHOD_PROPS = 30,
    IMPORT_GET_FIELD_PROPS = 57,
    IMPORT_GET_CUSTOM_ATTRIBUTE_BY_NAME = 60,
    IMPORT_GET_NESTED_CLASS_PROPS = 62,
};

enum { LONGEST_NAME = 1024, FIELDS_AT_ONCE = 64 };

static struct com_object *import_of(const struct metadata *metadata)
{
    return ((const struct runtime_metadata *)metadata)->import;
}

/* `units` has room for LONGEST_NAME, or is NULL. */
static bool ask(struct com_object *import, uint32_t token, struct metadata_item *item,
                uint16_t *units)
{
    uint32_t room = units ? LONGEST_NAME : 0, owner = 0, size = 0, constant_type = 0;
    const uint8_t *bytes = NULL, *constant = NULL;
    hresult result = COM_FAIL;
    switch (TOKEN_KIND(token)) {
    case TOKEN_TYPE_DEFINITION:
        result =
            COM_CALL(import, IMPORT_GET_TYPE_DEF_PROPS, token, units, room, NULL, &item->flags);
        if (type_flags_say_nested(item->flags))
            COM_CALL(import, IMPORT_GET_NESTED_CLASS_PROPS, token, &owner);
        break;
    case TOKEN_TYPE_REFERENCE:
        result = COM_CALL(import, IMPORT_GET_TYPE_REF_PROPS, token, &owner, units, room);
        owner = TOKEN_KIND(owner) == TOKEN_TYPE_REFERENCE ? owner : 0;
        break;
    case TOKEN_FIELD:
        result = COM_CALL(import, IMPORT_GET_FIELD_PROPS, token, NULL, units, room, NULL,
                          &item->flags, &bytes, &size, &constant_type, &constant, NULL);
        if (constant)
            item->constant =
                (struct signature){constant, constant + value_type_size(constant_type)};
        if (result < 0 || !bytes ||
            !metadata_item_set_type(item, (struct signature){bytes, bytes + size}))
            return false;
        break;
    case TOKEN_METHOD:
        result = COM_CALL(import, IMPORT_GET_METHOD_PROPS, token, &owner, units, room, NULL,
                          &item->flags);
        break;
    default:
        break;
    }
    item->owner = TOKEN_ROW(owner) ? owner : 0;
    return result >= 0;
}

static bool read_item(const struct metadata *metadata, uint32_t token, struct metadata_item *item,
                      struct text *name)
{
    uint16_t units[LONGEST_NAME];
    units[0] = 0;
    if (!ask(import_of(metadata), token, item, name ? units : NULL))
        return false;
    if (name)
        text_add_utf16(name, units, LONGEST_NAME);
    return true;
}

static void visit_fields(const struct metadata *metadata, uint32_t type, field_visitor *visit,
                         void *context)
{
    struct com_object *import = import_of(metadata);
    void *cursor = NULL;
    uint32_t tokens[FIELDS_AT_ONCE], count = 0;
    while (COM_CALL(import, IMPORT_ENUM_FIELDS, &cursor, type, tokens, FIELDS_AT_ONCE, &count) ==
           COM_OK)
        for (uint32_t i = 0; i < count; i++)
            visit(context, tokens[i]);
    if (cursor)
        COM_CALL(import, IMPORT_CLOSE_ENUM, cursor);
}

static bool has_attribute(const struct metadata *metadata, uint32_t token, const char *attribute)
{
    uint16_t units[MAX_ATTRIBUTE_NAME] = {0};
    for (size_t i = 0; attribute[i] && i + 1 < MAX_ATTRIBUTE_NAME; i++)
        units[i] = (uint8_t)attribute[i];
    return COM_CALL(import_of(metadata), IMPORT_GET_CUSTOM_ATTRIBUTE_BY_NAME, token, units, NULL,
                    NULL) == COM_OK;
}

bool runtime_metadata_open(struct runtime_metadata *source, struct com_object *info,
                           uintptr_t module)
{
    static const struct guid import_id = {
        0x7DAC8207, 0xD3AE, 0x4C75, {0x9B, 0x67, 0x92, 0x80, 0x1A, 0x49, 0x7D, 0x44}};
    *source = (struct runtime_metadata){.metadata = {.read = read_item,
                                                     .visit_fields = visit_fields,
                                                     .has_attribute = has_attribute}};
    COM_CALL(info, INFO_GET_MODULE_METADATA, module, 0, &import_id, &source->import);
    return source->import;
}

void runtime_metadata_close(struct runtime_metadata *source)
{
    if (source->import)
        COM_CALL(source->import, UNKNOWN_RELEASE);
    source->import = NULL;
}
