#include "agent/coreclr/types/field_names.h"

#include "agent/coreclr/types/continuations.h"

/* A class with more fields, or references, than these has the rest unnamed. */
enum { MAX_FIELDS = 2048, MAX_NAMED_REFERENCES = 2048, MAX_EMBEDDING = 32 };

struct field_namer {
    struct type_source *source;
    const struct struct_index *structs;
    struct message *layout;
    uintptr_t class;
    uintptr_t continuation; /* or 0; `class` is then its parent */
    uint64_t first_field;   /* the offset that the source counts this class's fields from */
    uint64_t origin;        /* the offset that the message counts them from */
    int named;
};

/* Finds the last field that starts at or before `offset`, and the class that declares it. */
static bool find_field(struct type_source *source, uintptr_t class, uint64_t offset,
                       struct class_info *owner, struct field_place *found)
{
    struct field_place fields[MAX_FIELDS];
    for (*found = (struct field_place){0}; !found->token; class = owner->parent) {
        uint32_t count = 0;
        if (!class || !class_info_read(source, class, owner) || !TOKEN_ROW(owner->token) ||
            !class_read_fields(source, class, fields, MAX_FIELDS, &count))
            return false;
        for (uint32_t i = 0; i < count; i++)
            if (fields[i].offset <= offset && (!found->token || fields[i].offset > found->offset))
                *found = fields[i];
    }
    return true;
}

bool class_is_inline_array(struct type_source *source, const struct struct_index *structs,
                           const struct class_info *class)
{
    if (!clr_is(source->layout, CLR_HAS_INLINE_ARRAYS) ||
        class->parent != structs->types.value_type_class)
        return false;
    return metadata_has_attribute(source_metadata(source, class->module, class->token),
                                  class->token,
                                  "System.Runtime.CompilerServices.InlineArrayAttribute");
}

/* The size of a field that has references, or 0 if it is a struct that was not found. */
static uint64_t field_size(struct type_source *source, const struct class_info *owner,
                           struct signature type, uintptr_t struct_class)
{
    if (struct_class)
        return class_table_of(source, struct_class)->base_size - OBJECT_HEADER_SIZE -
               sizeof(uintptr_t);
    struct signature_type head = signature_read_type(&type);
    bool is_parameter =
        head.element == ELEMENT_TYPE_PARAMETER && head.token < owner->argument_count;
    return is_parameter || element_is_reference(head.element) ? sizeof(uintptr_t) : 0;
}

/* Goes into embedded structs for as long as they are known. */
static void name_offset(const struct field_namer *namer, uint64_t offset, struct text *name)
{
    if (namer->continuation &&
        continuation_add_field_name(namer->source, namer->continuation, offset, name))
        return;
    uintptr_t class = namer->class;
    for (int depth = 0; class && depth < MAX_EMBEDDING; depth++) {
        struct class_info owner;
        struct field_place place;
        struct metadata_item field;
        size_t size_before = name->size;
        text_add(name, depth ? "." : "");
        if (!find_field(namer->source, class, offset, &owner, &place) ||
            !metadata_read(source_metadata(namer->source, owner.module, place.token), place.token,
                           &field, name)) {
            text_cut(name, size_before);
            return;
        }
        class = struct_index_find(namer->structs, namer->source, &owner, field.type);
        offset -= place.offset;
        /* An inline array declares one field, and repeats it. */
        uint64_t size = class_is_inline_array(namer->source, namer->structs, &owner)
                            ? field_size(namer->source, &owner, field.type, class)
                            : 0;
        if (size) {
            text_add(name, "[");
            text_add_number(name, offset / size);
            text_add(name, "]");
            offset %= size;
        }
    }
}

static bool add_reference(void *context, uint64_t offset)
{
    struct field_namer *namer = context;
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    name_offset(namer, offset - namer->first_field, &name);
    if (name.size) {
        message_u(namer->layout, offset - namer->origin);
        message_text(namer->layout, name.chars);
    }
    return ++namer->named < MAX_NAMED_REFERENCES;
}

bool field_names_describe(struct type_source *source, const struct struct_index *structs,
                          uintptr_t class, struct message *layout)
{
    const struct method_table *table = class_table_of(source, class);
    if (!clr_knows(source->layout, PART_TYPES) || !(table->flags & HAS_REFERENCES))
        return false;
    struct field_namer namer = {
        .source = source, .structs = structs, .layout = layout, .class = class};
    bool is_array = class_read_array(source, class, &namer.class);
    message_u(layout, is_array ? table->base_size - OBJECT_HEADER_SIZE : 0);
    message_u(layout, class_element_size(table));

    /* The GC describes a struct as it lies in a box, after the class pointer. */
    bool is_struct = class_is_value_type(source, &structs->types, namer.class);
    namer.first_field = is_struct ? sizeof(uintptr_t) : 0;
    namer.origin = is_array ? sizeof(uintptr_t) : 0;
    if (is_array && !is_struct) {
        message_u(layout, 0);
        message_text(layout, "");
        return true;
    }
    table = class_table_of(source, namer.class);
    struct class_info info;
    uintptr_t parent =
        class_info_read(source, namer.class, &info) ? 0 : continuation_parent(source, class);
    if (parent) {
        namer.continuation = class;
        namer.class = parent;
    }
    class_visit_references(table, table->base_size, add_reference, &namer);
    return true;
}
