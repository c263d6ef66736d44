#include "agent/coreclr/types/continuations.h"

#include <string.h>

#include "agent/coreclr/types/type_names.h"
#include "clr/types.h"

uintptr_t continuation_parent(struct type_source *source, uintptr_t class)
{
    if (!clr_is(source->layout, CLR_HAS_CONTINUATIONS) ||
        !clr_knows(source->layout, PART_OBJECTS) || (class & TYPE_DESC_TAG))
        return 0;
    uintptr_t parent = class_table_of(source, class)->parent;
    struct class_info info;
    if (!parent || !class_info_read(source, parent, &info))
        return 0;
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    type_add_definition_name(source, info.module, info.token, &name);
    return strcmp(name.chars, "System.Runtime.CompilerServices.Continuation") == 0 ? parent : 0;
}

static uint64_t saved_values_offset(struct type_source *source, const struct method_table *table)
{
    return class_table_of(source, table->parent)->base_size - OBJECT_HEADER_SIZE;
}

struct saved_references {
    uint64_t origin;      /* of the saved values */
    uint64_t run, length; /* the run so far: its offset from there, and its references */
    struct text *name;
};

static void end_run(struct saved_references *saved)
{
    if (!saved->length)
        return;
    text_add(saved->name, "_");
    text_add_number(saved->name, saved->run);
    text_add(saved->name, "_");
    text_add_number(saved->name, saved->length);
}

static bool add_to_run(void *context, uint64_t offset)
{
    struct saved_references *saved = context;
    if (offset < saved->origin)
        return true;
    if (offset - saved->origin != saved->run + saved->length * sizeof(uintptr_t)) {
        end_run(saved);
        saved->run = offset - saved->origin;
        saved->length = 0;
    }
    saved->length++;
    return true;
}

void continuation_add_suffix(struct type_source *source, uintptr_t class, struct text *name)
{
    const struct method_table *table = class_table_of(source, class);
    struct saved_references saved = {.origin = saved_values_offset(source, table), .name = name};
    text_add(name, "_");
    text_add_number(name, table->base_size - class_table_of(source, table->parent)->base_size);
    class_visit_references(table, table->base_size, add_to_run, &saved);
    end_run(&saved);
}

bool continuation_add_field_name(struct type_source *source, uintptr_t class, uint64_t offset,
                                 struct text *name)
{
    uint64_t origin = saved_values_offset(source, class_table_of(source, class));
    if (offset < origin)
        return false;
    text_add(name, "<saved ");
    text_add_number(name, (offset - origin) / sizeof(uintptr_t));
    text_add(name, ">");
    return true;
}

bool continuation_is_collectible(struct type_source *source, uintptr_t class)
{
    return class_table_of(source, class)->flags & IS_COLLECTIBLE;
}
