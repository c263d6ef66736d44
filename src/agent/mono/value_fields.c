#include "agent/mono/value_fields.h"

#include <mono/metadata/appdomain.h>
#include <mono/metadata/attrdefs.h>

#include "agent/mono/heap.h"
#include "agent/value_layout.h"

static void add_value(struct value_writer *writer, MonoType *type, uint64_t offset, unsigned depth);

static void add_class_name(struct text *name, MonoClass *klass)
{
    MonoClass *outer = mono_class_get_nesting_type(klass);
    if (outer && name->size + 1 < name->capacity)
        add_class_name(name, outer);
    else
        text_add(name, mono_class_get_namespace(klass));
    text_add(name, outer ? "+" : name->size ? "." : "");
    text_add(name, mono_class_get_name(klass));
}

/* `start` is where the object starts, or would if the struct were boxed. */
static void add_fields(struct value_writer *writer, MonoClass *klass, uint64_t start,
                       unsigned depth)
{
    size_t size = writer->path.size;
    for (; klass; klass = mono_class_get_parent(klass)) {
        void *iterator = NULL;
        for (MonoClassField *field;
             !value_writer_is_full(writer) && (field = mono_class_get_fields(klass, &iterator));) {
            if (mono_field_get_flags(field) & MONO_FIELD_ATTR_STATIC)
                continue;
            text_add(&writer->path, size ? "." : "");
            text_add(&writer->path, mono_field_get_name(field));
            add_value(writer, mono_field_get_type(field), start + mono_field_get_offset(field),
                      depth);
            text_cut(&writer->path, size);
        }
    }
}

static void add_enum(struct value_writer *writer, MonoClass *klass, const char *name,
                     uint64_t offset)
{
    MonoType *integer = mono_class_enum_basetype(klass);
    enum value_type type = integer ? (enum value_type)mono_type_get_type(integer) : VALUE_UNKNOWN;
    if (!value_writer_begin_enum(writer, type, offset, name))
        return;
    void *iterator = NULL;
    for (MonoClassField *field; (field = mono_class_get_fields(klass, &iterator));) {
        /* A constant's first byte is its size. */
        const char *constant = mono_field_get_flags(field) & MONO_FIELD_ATTR_HAS_DEFAULT
                                   ? mono_field_get_data(field)
                                   : NULL;
        if (constant && (uint8_t)constant[0] == value_type_size(type))
            value_writer_add_member(writer, type, mono_field_get_name(field), constant + 1);
    }
    value_writer_end_enum(writer);
}

static void add_value_type(struct value_writer *writer, MonoClass *klass, uint64_t offset,
                           unsigned depth)
{
    char memory[VALUE_PATH_CAPACITY];
    struct text name = text_begin(memory, sizeof memory);
    add_class_name(&name, klass);
    uint32_t count_before = writer->field_count;
    if (mono_class_is_enum(klass)) {
        add_enum(writer, klass, name.chars, offset);
        return;
    }
    add_fields(writer, klass, offset - OBJECT_HEADER_SIZE, depth + 1);
    if (mono_class_get_image(klass) == mono_get_corlib())
        value_writer_end_core_struct(writer, name.chars, offset, count_before);
}

static void add_value(struct value_writer *writer, MonoType *type, uint64_t offset, unsigned depth)
{
    if (!type || mono_type_is_byref(type) || mono_type_is_reference(type))
        return;
    unsigned element = (unsigned)mono_type_get_type(type);
    if (value_type_size(element))
        value_writer_add(writer, (enum value_type)element, offset);
    else if (depth < VALUE_MAX_EMBEDDING &&
             (element == MONO_TYPE_VALUETYPE || element == MONO_TYPE_GENERICINST))
        add_value_type(writer, mono_class_from_mono_type(type), offset, depth);
    else
        value_writer_add(writer, VALUE_UNKNOWN, offset);
}

void value_fields_describe(MonoClass *klass, struct message *layout)
{
    char path[VALUE_PATH_CAPACITY];
    struct value_writer writer = {.message = layout, .path = text_begin(path, sizeof path)};
    bool is_array = mono_class_get_rank(klass) > 0;
    message_u(layout, is_array ? ARRAY_DATA_OFFSET : 0);
    message_u(layout, is_array ? (uint64_t)mono_array_element_size(klass) : 0);
    if (is_array) {
        add_value(&writer, mono_class_get_type(mono_class_get_element_class(klass)), 0, 0);
    } else if (mono_class_is_valuetype(klass)) {
        text_add(&writer.path, mono_class_is_enum(klass) ? "value__" : "");
        add_value_type(&writer, klass, OBJECT_HEADER_SIZE, 0);
    } else {
        add_fields(&writer, klass, 0, 0);
    }
}
