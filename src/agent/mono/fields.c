#include "agent/mono/fields.h"

#include <mono/metadata/attrdefs.h>

#include "agent/mono/heap.h"

enum { MAX_STRUCT_DEPTH = 64 };

static void visit_value(struct field_visitor *visitor, MonoType *type, uint64_t offset,
                        unsigned depth);

static void visit_field(struct field_visitor *visitor, MonoClassField *field, uint64_t offset,
                        unsigned depth)
{
    size_t size = visitor->path.size;
    text_add(&visitor->path, size ? "." : "");
    text_add(&visitor->path, mono_field_get_name(field));
    visit_value(visitor, mono_field_get_type(field), offset, depth);
    text_cut(&visitor->path, size);
}

/* `start` is where the object starts, or would if the struct were boxed. */
static void visit_instance(struct field_visitor *visitor, MonoClass *klass, uint64_t start,
                           unsigned depth)
{
    for (; klass; klass = mono_class_get_parent(klass)) {
        void *iterator = NULL;
        for (MonoClassField *field; (field = mono_class_get_fields(klass, &iterator));) {
            if (!(mono_field_get_flags(field) & MONO_FIELD_ATTR_STATIC))
                visit_field(visitor, field, start + mono_field_get_offset(field), depth);
        }
    }
}

static void visit_value(struct field_visitor *visitor, MonoType *type, uint64_t offset,
                        unsigned depth)
{
    if (!type || mono_type_is_byref(type))
        return;
    if (mono_type_is_reference(type))
        visitor->visit(visitor->context, offset, visitor->path.chars);
    else if (mono_type_is_struct(type) && depth < MAX_STRUCT_DEPTH)
        visit_instance(visitor, mono_class_from_mono_type(type), offset - OBJECT_HEADER_SIZE,
                       depth + 1);
}

void fields_visit(struct field_visitor *visitor, MonoClassField *field, uint64_t offset)
{
    visit_field(visitor, field, offset, 0);
}

void fields_visit_statics(struct field_visitor *visitor, MonoClass *klass)
{
    void *iterator = NULL;
    for (MonoClassField *field; (field = mono_class_get_fields(klass, &iterator));) {
        uint32_t flags = mono_field_get_flags(field);
        bool has_storage = (flags & MONO_FIELD_ATTR_STATIC) && !(flags & MONO_FIELD_ATTR_LITERAL);
        /* A thread static has the offset -1. */
        if (has_storage && mono_field_get_offset(field) != UINT32_MAX)
            fields_visit(visitor, field, mono_field_get_offset(field));
    }
}

static void add_to_layout(void *layout, uint64_t offset, const char *path)
{
    if (!*path)
        return; /* an element that is itself a reference */
    message_u(layout, offset);
    message_text(layout, path);
}

void fields_describe_layout(MonoClass *klass, struct message *layout)
{
    char path[FIELD_PATH_CAPACITY];
    struct field_visitor visitor = {add_to_layout, layout, text_begin(path, sizeof path)};
    bool is_array = mono_class_get_rank(klass) > 0;
    message_u(layout, is_array ? ARRAY_DATA_OFFSET : 0);
    message_u(layout, is_array ? (uint64_t)mono_array_element_size(klass) : 0);
    if (is_array)
        visit_value(&visitor, mono_class_get_type(mono_class_get_element_class(klass)), 0, 0);
    else
        visit_instance(&visitor, klass, 0, 0);
}
