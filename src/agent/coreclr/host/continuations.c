#include "agent/coreclr/host/continuations.h"

#include <string.h>

#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/host/type_names.h"
#include "clr/types.h"

uintptr_t continuation_parent(struct profiler *profiler, uintptr_t class)
{
    if (!clr_is(&profiler->layout, CLR_HAS_CONTINUATIONS) ||
        !clr_knows(&profiler->layout, PART_OBJECTS) || (class & TYPE_DESC_TAG))
        return 0;
    uintptr_t parent = class_at(class)->parent;
    struct class_info info;
    if (!parent || !class_info_read(profiler, parent, &info))
        return 0;
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    type_add_definition_name(profiler, info.module, info.token, &name);
    return strcmp(name.chars, "System.Runtime.CompilerServices.Continuation") == 0 ? parent : 0;
}

static uint64_t saved_values_offset(const struct method_table *table)
{
    return class_at(table->parent)->base_size - OBJECT_HEADER_SIZE;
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

void continuation_add_suffix(uintptr_t class, struct text *name)
{
    const struct method_table *table = pointer_to(class);
    struct saved_references saved = {.origin = saved_values_offset(table), .name = name};
    text_add(name, "_");
    text_add_number(name, table->base_size - class_at(table->parent)->base_size);
    class_visit_references(table, table->base_size, add_to_run, &saved);
    end_run(&saved);
}

bool continuation_add_field_name(uintptr_t class, uint64_t offset, struct text *name)
{
    uint64_t origin = saved_values_offset(pointer_to(class));
    if (offset < origin)
        return false;
    text_add(name, "<saved ");
    text_add_number(name, (offset - origin) / sizeof(uintptr_t));
    text_add(name, ">");
    return true;
}

bool continuation_is_collectible(uintptr_t class)
{
    return class_at(class)->flags & IS_COLLECTIBLE;
}
