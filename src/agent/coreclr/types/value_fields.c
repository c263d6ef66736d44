#include "agent/coreclr/types/value_fields.h"

#include <string.h>

#include "agent/coreclr/types/field_names.h"
#include "agent/value_layout.h"
#include "clr/types.h"

enum { MAX_PLACES = 2 * VALUE_MAX_FIELDS };
/* In damaged memory a struct can contain itself, many times over, and have no field to keep. */
enum { MAX_STEPS = 16 * VALUE_MAX_FIELDS };

struct describer {
    struct type_source *source;
    const struct struct_index *structs;
    struct value_writer writer;
    unsigned depth, step_count;
    /* The fields of the class at hand, after those of each class that it is embedded in. */
    struct field_place places[MAX_PLACES];
    uint32_t place_count;
};

static void add_embedded(struct describer *describer, uintptr_t class, uint64_t offset);

static void add_value(struct describer *describer, const struct class_info *owner,
                      struct signature signature, uint64_t offset)
{
    if (describer->step_count == MAX_STEPS)
        return;
    describer->step_count++;
    struct signature rest = signature;
    struct signature_type type = signature_read_type(&rest);
    if (value_type_size(type.element)) {
        value_writer_add(&describer->writer, (enum value_type)type.element, offset);
        return;
    }
    uintptr_t class = struct_index_find(describer->structs, describer->source, owner, signature);
    if (class)
        add_embedded(describer, class, offset);
    else if (type.element == ELEMENT_VALUE_TYPE)
        value_writer_add(&describer->writer, VALUE_UNKNOWN, offset);
}

/* It declares one field, and repeats it. */
static void add_inline_array(struct describer *describer, uintptr_t class,
                             const struct class_info *info, struct signature type, uint64_t offset)
{
    struct signature rest = type;
    uintptr_t element = struct_index_find(describer->structs, describer->source, info, type);
    uint64_t step = element ? class_struct_size(describer->source, element)
                            : value_type_size(signature_read_type(&rest).element);
    uint64_t count = step ? class_struct_size(describer->source, class) / step : 1;
    struct text *path = &describer->writer.path;
    size_t size = path->size;
    for (uint64_t i = 0; i < count && i < VALUE_KEPT_PRIMITIVES; i++) {
        text_add(path, "[");
        text_add_number(path, i);
        text_add(path, "]");
        add_value(describer, info, type, offset + i * step);
        text_cut(path, size);
    }
}

/* The fields that the class itself declares. False if the runtime does not tell. */
static bool add_own_fields(struct describer *describer, uintptr_t class,
                           const struct class_info *info, uint64_t start)
{
    struct type_source *source = describer->source;
    struct field_place *places = describer->places + describer->place_count;
    uint32_t room = MAX_PLACES - describer->place_count, count = 0;
    if (!class_read_fields(source, class, places, room, &count))
        return false;
    describer->place_count += count;
    struct text *path = &describer->writer.path;
    size_t size = path->size;
    for (uint32_t i = 0; i < count && !value_writer_is_full(&describer->writer); i++) {
        struct metadata_item field;
        text_add(path, size ? "." : "");
        if (metadata_read(source_metadata(source, info->module, places[i].token), places[i].token,
                          &field, path)) {
            if (count == 1 && class_is_inline_array(source, describer->structs, info))
                add_inline_array(describer, class, info, field.type, start + places[i].offset);
            else
                add_value(describer, info, field.type, start + places[i].offset);
        }
        text_cut(path, size);
    }
    describer->place_count -= count;
    return true;
}

struct enum_reader {
    struct value_writer *writer;
    const struct metadata *metadata;
    enum value_type type;
};

static void note_integer_type(void *context, uint32_t token)
{
    struct enum_reader *reader = context;
    struct metadata_item field;
    if (!reader->type && metadata_read(reader->metadata, token, &field, NULL) &&
        !(field.flags & FIELD_IS_STATIC))
        reader->type = (enum value_type)signature_read_type(&field.type).element;
}

static void add_member(void *context, uint32_t token)
{
    struct enum_reader *reader = context;
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    struct metadata_item field;
    if (metadata_read(reader->metadata, token, &field, &name) &&
        field.constant.end - field.constant.at == value_type_size(reader->type))
        value_writer_add_member(reader->writer, reader->type, name.chars, field.constant.at);
}

static void add_enum(struct describer *describer, const struct class_info *info, const char *name,
                     uint64_t offset)
{
    struct enum_reader reader = {.writer = &describer->writer,
                                 .metadata =
                                     source_metadata(describer->source, info->module, info->token)};
    metadata_visit_fields(reader.metadata, info->token, note_integer_type, &reader);
    if (!value_writer_begin_enum(reader.writer, reader.type, offset, name))
        return;
    metadata_visit_fields(reader.metadata, info->token, add_member, &reader);
    value_writer_end_enum(reader.writer);
}

static enum value_type primitive_named(const char *name)
{
    for (unsigned element = 0; element < VALUE_ENUM; element++) {
        const char *primitive = element_primitive_name((enum element_type)element);
        if (primitive && strcmp(name, primitive) == 0)
            return (enum value_type)element;
    }
    return VALUE_UNKNOWN;
}

/* A box of a primitive shows its one field, as any other object would. */
static void add_value_type(struct describer *describer, uintptr_t class, uint64_t offset,
                           bool is_boxed)
{
    const struct loaded_types *types = &describer->structs->types;
    struct value_writer *writer = &describer->writer;
    struct class_info info;
    if (describer->depth > VALUE_MAX_EMBEDDING ||
        !class_info_read(describer->source, class, &info)) {
        value_writer_add(writer, VALUE_UNKNOWN, offset);
        return;
    }
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    type_add_definition_name(describer->source, info.module, info.token, &name);
    bool is_core = info.module == types->landmarks.core_library;
    enum value_type primitive = is_core && !is_boxed ? primitive_named(name.chars) : VALUE_UNKNOWN;
    uint32_t count_before = writer->field_count;
    if (primitive) {
        value_writer_add(writer, primitive, offset);
    } else if (class_table_of(describer->source, class)->parent != types->value_type_class) {
        text_add(&writer->path, is_boxed ? "value__" : "");
        add_enum(describer, &info, name.chars, offset);
    } else if (!add_own_fields(describer, class, &info, offset)) {
        value_writer_add(writer, VALUE_UNKNOWN, offset);
    } else if (is_core) {
        value_writer_end_core_struct(writer, name.chars, offset, count_before);
    }
}

static void add_embedded(struct describer *describer, uintptr_t class, uint64_t offset)
{
    describer->depth++;
    add_value_type(describer, class, offset, false);
    describer->depth--;
}

static void add_object(struct describer *describer, uintptr_t class)
{
    struct class_info info;
    for (; class && class_info_read(describer->source, class, &info); class = info.parent)
        add_own_fields(describer, class, &info, 0);
}

bool value_fields_describe(struct type_source *source, const struct struct_index *structs,
                           uintptr_t class, struct message *layout)
{
    const struct method_table *table = class_table_of(source, class);
    if (!clr_knows(source->layout, PART_TYPES) || (class & TYPE_DESC_TAG) || class_is_string(table))
        return false;
    char path[VALUE_PATH_CAPACITY];
    struct describer describer = {
        .source = source,
        .structs = structs,
        .writer = {.message = layout, .path = text_begin(path, sizeof path)}};
    uintptr_t element = 0;
    bool is_array = class_read_array(source, class, &element);
    message_u(layout, is_array ? table->base_size - OBJECT_HEADER_SIZE : 0);
    message_u(layout, class_element_size(table));
    if (class_is_value_type(source, &structs->types, is_array ? element : class))
        add_value_type(&describer, is_array ? element : class, is_array ? 0 : sizeof(uintptr_t),
                       !is_array);
    else if (!is_array)
        add_object(&describer, class);
    return describer.writer.field_count > 0;
}

/* An enum counts as its integer. */
static bool is_primitive(struct type_source *source, const struct loaded_types *types,
                         uintptr_t class)
{
    if (class_table_of(source, class)->parent != types->value_type_class)
        return true;
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    struct class_info info;
    if (class_info_read(source, class, &info) && info.module == types->landmarks.core_library)
        type_add_definition_name(source, info.module, info.token, &name);
    return primitive_named(name.chars) != VALUE_UNKNOWN;
}

enum element_values value_fields_of_elements(struct type_source *source,
                                             const struct loaded_types *types, uintptr_t array)
{
    uintptr_t element = 0;
    if (!class_read_array(source, array, &element))
        return ELEMENTS_HAVE_NONE;
    if (element & TYPE_DESC_TAG)
        return ELEMENTS_ARE_PRIMITIVES;
    if (!class_is_value_type(source, types, element))
        return ELEMENTS_HAVE_NONE;
    return is_primitive(source, types, element) ? ELEMENTS_ARE_PRIMITIVES : ELEMENTS_ARE_STRUCTS;
}
