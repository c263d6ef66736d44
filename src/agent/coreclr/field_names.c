#include "agent/coreclr/field_names.h"

#include "agent/coreclr/object_layout.h"
#include "agent/coreclr/profiler.h"

/* A class with more fields, or references, than these has the rest unnamed. */
enum { MAX_FIELDS = 2048, MAX_NAMED_REFERENCES = 2048, MAX_EMBEDDING = 32 };

struct field_place {
    uint32_t token, offset;
};

struct field_namer {
    struct profiler *profiler;
    const struct struct_index *structs;
    struct message *layout;
    uintptr_t class;
    uint64_t first_field; /* the offset that the API counts this class's fields from */
    uint64_t origin;      /* the offset that the message counts them from */
    int named;
};

/* Finds the last field that starts at or before `offset`, and the class that declares it. */
static bool find_field(struct profiler *profiler, uintptr_t class, uint64_t offset,
                       struct class_info *owner, struct field_place *found)
{
    struct field_place fields[MAX_FIELDS];
    for (*found = (struct field_place){0}; !found->token; class = owner->parent) {
        uint32_t count = 0;
        if (!class || !class_info_read(profiler, class, owner) || !(owner->token & 0xffffff) ||
            COM_CALL(profiler->info, INFO_GET_CLASS_LAYOUT, class, fields, MAX_FIELDS, &count,
                     NULL) < 0 ||
            count >= MAX_FIELDS)
            return false;
        for (uint32_t i = 0; i < count; i++)
            if (fields[i].offset <= offset && (!found->token || fields[i].offset > found->offset))
                *found = fields[i];
    }
    return true;
}

/* Goes into embedded structs for as long as they are known. */
static void name_offset(const struct field_namer *namer, uint64_t offset, struct text *name)
{
    uintptr_t class = namer->class;
    for (int depth = 0; class && depth < MAX_EMBEDDING; depth++) {
        struct class_info owner;
        struct field_place place;
        struct field_definition field;
        size_t size_before = name->size;
        text_add(name, depth ? "." : "");
        if (!find_field(namer->profiler, class, offset, &owner, &place) ||
            !field_definition_read(
                modules_import(&namer->profiler->modules, owner.module, place.token), place.token,
                &field, name)) {
            text_cut(name, size_before);
            return;
        }
        class = struct_index_find(namer->structs, namer->profiler, &owner, field.type);
        offset -= place.offset;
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

bool field_names_describe(struct profiler *profiler, const struct struct_index *structs,
                          uintptr_t class, struct message *layout)
{
    const struct method_table *table = pointer_to(class);
    if (!(table->flags & HAS_REFERENCES))
        return false;
    struct field_namer namer = {
        .profiler = profiler, .structs = structs, .layout = layout, .class = class};
    uint32_t element_type = 0, rank = 0;
    bool is_array = COM_CALL(profiler->info, INFO_IS_ARRAY_CLASS, class, &element_type,
                             &namer.class, &rank) == COM_OK;
    message_u(layout, is_array ? table->base_size - OBJECT_HEADER_SIZE : 0);
    message_u(layout, class_element_size(table));
    namer.class = is_array ? namer.class : class;

    /* The GC describes a struct as it lies in a box, after the class pointer. */
    bool is_struct = class_is_value_type(&structs->types, namer.class);
    namer.first_field = is_struct ? sizeof(uintptr_t) : 0;
    namer.origin = is_array ? sizeof(uintptr_t) : 0;
    if (is_array && !is_struct) {
        message_u(layout, 0);
        message_text(layout, "");
        return true;
    }
    table = pointer_to(namer.class);
    class_visit_references(table, table->base_size, add_reference, &namer);
    return true;
}
