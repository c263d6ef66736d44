#include "agent/coreclr/types/struct_index.h"

/* The steps are for a damaged dump, whose type arguments could multiply with each level. */
enum { MAX_DEPTH = 16, MAX_STEPS = 1 << 16 };

struct matcher {
    struct type_source *source;
    const struct loaded_types *types;
    const struct class_info *owner;
    int steps;
};

/* Of "Namespace.Outer+Inner`1", for a definition or for a reference to one in another module. */
static uint64_t hash_type_name(struct type_source *source, uintptr_t module, uint32_t token)
{
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    type_add_definition_name(source, module, token, &name);
    return text_hash(0, name.chars);
}

void struct_index_clear(struct struct_index *index, struct type_source *source)
{
    index->count = 0;
    index->unload_count = source_unload_count(source);
}

void struct_index_add(struct struct_index *index, struct type_source *source, uintptr_t class,
                      bool is_collectible)
{
    const struct method_table *table = class_table_of(source, class);
    struct class_info info;
    if ((index->has_all || table->flags & HAS_REFERENCES) &&
        class_is_value_type(source, &index->types, class) && index->count < MAX_INDEXED_STRUCTS &&
        class_info_read(source, class, &info))
        index->entries[index->count++] =
            (struct indexed_struct){.name_hash = hash_type_name(source, info.module, info.token),
                                    .class = class,
                                    .is_collectible = is_collectible};
}

/* The runtime may have loaded only the form that all reference arguments share. */
static bool have_one_layout(struct matcher *matcher, uintptr_t one, uintptr_t other, int depth)
{
    bool is_value = class_is_value_type(matcher->source, matcher->types, one);
    if (is_value != class_is_value_type(matcher->source, matcher->types, other))
        return false;
    if (one == other || !is_value)
        return true;
    struct class_info first, second;
    if (depth > MAX_DEPTH || ++matcher->steps > MAX_STEPS ||
        !class_info_read(matcher->source, one, &first) ||
        !class_info_read(matcher->source, other, &second) || first.module != second.module ||
        first.token != second.token || first.argument_count != second.argument_count)
        return false;
    for (uint32_t i = 0; i < first.argument_count; i++)
        if (!have_one_layout(matcher, first.arguments[i], second.arguments[i], depth + 1))
            return false;
    return true;
}

/* On true, the signature is left after the type. */
static bool has_layout_of(struct matcher *matcher, struct signature *signature, uintptr_t class,
                          int depth)
{
    const struct class_info *owner = matcher->owner;
    struct signature_type type = signature_read_type(signature);
    if (type.element == ELEMENT_TYPE_PARAMETER)
        return type.token < owner->argument_count &&
               have_one_layout(matcher, owner->arguments[type.token], class, depth);
    if (element_is_reference(type.element)) {
        signature_skip_types(signature, type.argument_count);
        return !class_is_value_type(matcher->source, matcher->types, class);
    }
    struct class_info info;
    if (depth > MAX_DEPTH || !class_is_value_type(matcher->source, matcher->types, class) ||
        !class_info_read(matcher->source, class, &info) ||
        info.argument_count != type.argument_count)
        return false;
    const char *primitive = element_primitive_name(type.element);
    if (TOKEN_KIND(type.token) == TOKEN_TYPE_DEFINITION) {
        if (info.module != owner->module || info.token != type.token)
            return false;
    } else if (hash_type_name(matcher->source, info.module, info.token) !=
               (primitive ? text_hash(0, primitive)
                          : hash_type_name(matcher->source, owner->module, type.token))) {
        return false;
    }
    for (uint32_t i = 0; i < info.argument_count; i++)
        if (!has_layout_of(matcher, signature, info.arguments[i], depth + 1))
            return false;
    return true;
}

uintptr_t struct_index_find(const struct struct_index *index, struct type_source *source,
                            const struct class_info *owner, struct signature type)
{
    struct signature rest = type;
    struct signature_type head = signature_read_type(&rest);
    if (head.element == ELEMENT_TYPE_PARAMETER && head.token < owner->argument_count)
        return class_is_value_type(source, &index->types, owner->arguments[head.token])
                   ? owner->arguments[head.token]
                   : 0;
    if (head.element != ELEMENT_VALUE_TYPE)
        return 0;

    struct matcher matcher = {.source = source, .types = &index->types, .owner = owner};
    bool has_stale_entries = index->unload_count != source_unload_count(source);
    uint64_t name_hash = hash_type_name(source, owner->module, head.token);
    uintptr_t found = 0;
    for (size_t i = 0; i < index->count; i++) {
        const struct indexed_struct *entry = &index->entries[i];
        rest = type;
        if (entry->name_hash != name_hash || (entry->is_collectible && has_stale_entries) ||
            !has_layout_of(&matcher, &rest, entry->class, 0))
            continue;
        /* A reference gives only a name, which two modules may both define. */
        if (found && !have_one_layout(&matcher, found, entry->class, 0))
            return 0;
        found = entry->class;
    }
    return found;
}
