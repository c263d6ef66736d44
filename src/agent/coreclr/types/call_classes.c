#include "agent/coreclr/types/call_classes.h"

#include <string.h>

#include "agent/class_table.h"
#include "agent/coreclr/types/type_names.h"
#include "clr/names.h"
#include "clr/row_table.h"
#include "clr/types.h"

enum { MAX_FIELDS = 2048, SLOT_COUNT = 1 << MACHINE_SLOT_BITS, NOT_FOUND = -1 };

/* Of a field that the class declares or inherits. In a struct it counts from the first field. */
static int64_t find_offset(struct type_source *source, uintptr_t class, const char *name)
{
    struct field_place fields[MAX_FIELDS];
    struct class_info info;
    for (; class && class_info_read(source, class, &info); class = info.parent) {
        const struct metadata *metadata = source_metadata(source, info.module, info.token);
        uint32_t count = 0, token = names_find_field(metadata, info.token, name);
        if (!token || !class_read_fields(source, class, fields, MAX_FIELDS, &count))
            continue;
        for (uint32_t i = 0; i < count; i++)
            if (fields[i].token == token)
                return fields[i].offset;
    }
    return NOT_FOUND;
}

/* Of a class. .NET 11 has other names for some. */
static bool find_field(struct type_source *source, uintptr_t class, const char *name,
                       const char *later_name, uint32_t *offset)
{
    int64_t found = find_offset(source, class, name);
    if (found == NOT_FOUND && later_name)
        found = find_offset(source, class, later_name);
    /* A collection may be using what an earlier round found. */
    if (found > 0)
        *offset = (uint32_t)found;
    return found > 0;
}

static uintptr_t find_core_class(struct type_source *source, const struct clr *clr,
                                 const struct loaded_types *types, const char *name)
{
    const struct clr_landmarks *core = &types->landmarks;
    uint32_t token =
        names_find_type(source_metadata(source, core->core_library, core->object_token), name);
    if (!token || !types->tables.definitions)
        return 0;
    uintptr_t class = row_table_get(clr, core->core_library + types->tables.definitions, token);
    return clr_class_shared_part(clr, class) ? class : 0;
}

static void find_core(struct core_classes *core, struct type_source *source, const struct clr *clr,
                      const struct loaded_types *types)
{
    uintptr_t class = find_core_class(source, clr, types, "System.Threading.Tasks.Task");
    if (find_field(source, class, "m_stateFlags", NULL, &core->task_flags))
        core->task = class;
    class = find_core_class(source, clr, types, "System.MulticastDelegate");
    if (find_field(source, class, "_methodPtr", NULL, &core->code) &&
        find_field(source, class, "_methodPtrAux", NULL, &core->other_code) &&
        find_field(source, class, "_invocationCount", "_extraData", &core->extra) &&
        find_field(source, class, "_methodBase", "_helperObject", &core->keeper))
        core->delegate = class;
    class = find_core_class(source, clr, types, "System.Runtime.CompilerServices.Continuation");
    if (clr_has(clr, CLR_RESUME_ADDRESS) &&
        find_field(source, class, "ResumeInfo", NULL, &core->resume_info) &&
        find_field(source, class, "State", NULL, &core->continuation_state))
        core->continuation = class;
    core->method_info = find_core_class(source, clr, types, "System.Reflection.RuntimeMethodInfo");
    core->loader = find_core_class(source, clr, types, "System.Reflection.LoaderAllocator");
}

static size_t slot_of(const struct call_classes *classes, uintptr_t class)
{
    size_t slot = class_table_hash(class, MACHINE_SLOT_BITS);
    for (uintptr_t held; (held = atomic_load(&classes->machines[slot].class)) && held != class;)
        slot = (slot + 1) % SLOT_COUNT;
    return slot;
}

static void add_machine(struct call_classes *classes, struct type_source *source, uintptr_t class,
                        int64_t offset)
{
    struct machine_class *entry = &classes->machines[slot_of(classes, class)];
    if (!atomic_load(&entry->class) && ++classes->machine_count > SLOT_COUNT / 2)
        return;
    entry->state = (uint32_t)offset;
    entry->is_collectible = class_table_of(source, class)->flags & IS_COLLECTIBLE;
    entry->unload_count = source_unload_count(source);
    atomic_store(&entry->class, class);
}

/* The core library's boxes are generic over a result and a state machine. */
static bool is_box(struct type_source *source, const struct loaded_types *types,
                   const struct class_info *info)
{
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    struct metadata_item item;
    return info->module == types->landmarks.core_library && info->argument_count == 2 &&
           metadata_read(source_metadata(source, info->module, info->token), info->token, &item,
                         &name) &&
           strstr(name.chars, "StateMachineBox`1");
}

void call_classes_meet(struct call_classes *classes, struct type_source *source,
                       const struct clr *clr, const struct loaded_types *types, uintptr_t class)
{
    if (!clr_knows(clr->layout, PART_CALLS))
        return;
    if (!classes->has_core)
        find_core(&classes->core, source, clr, types);
    classes->has_core = true;
    struct class_info info;
    if (!(class_table_of(source, class)->flags & HAS_REFERENCES) ||
        !class_info_read(source, class, &info) || !is_box(source, types, &info) ||
        (info.arguments[1] & TYPE_DESC_TAG))
        return;
    uintptr_t machine = info.arguments[1];
    int64_t state = find_offset(source, machine, "<>1__state");
    uint32_t start = 0;
    if (state == NOT_FOUND)
        return;
    /* A debug build and an async iterator have the machine as an object of its own. */
    if (!class_is_value_type(source, types, machine))
        add_machine(classes, source, machine, state);
    else if (find_field(source, class, "StateMachine", NULL, &start))
        add_machine(classes, source, class, start + state);
}

static bool is_inside(const struct method_table *table, uint32_t offset, size_t size)
{
    return offset + size + OBJECT_HEADER_SIZE <= table->base_size;
}

/* Where an object of the class has the state of an async method, or 0. */
static uint32_t state_offset(const struct call_classes *classes, struct type_source *source,
                             uintptr_t class)
{
    const struct machine_class *entry = &classes->machines[slot_of(classes, class)];
    bool may_be_another =
        entry->is_collectible && entry->unload_count != source_unload_count(source);
    bool fits = is_inside(class_table_of(source, class), entry->state, sizeof(int32_t));
    return atomic_load(&entry->class) == class && !may_be_another && fits ? entry->state : 0;
}

static enum reading inherited_reading(const struct core_classes *core, struct type_source *source,
                                      uintptr_t class)
{
    for (; class; class = class_table_of(source, class)->parent) {
        if (class == core->task)
            return READ_TASK;
        if (class == core->delegate)
            return READ_DELEGATE;
        if (class == core->continuation)
            return READ_RESUME;
    }
    return READ_NOTHING;
}

/* Only in damaged memory is a class too small for the fields that it inherits. */
static bool has_room_for(const struct core_classes *core, const struct method_table *table,
                         enum reading kind)
{
    const size_t word = sizeof(uintptr_t);
    if (kind == READ_TASK)
        return is_inside(table, core->task_flags, sizeof(uint32_t));
    if (kind == READ_RESUME)
        return is_inside(table, core->resume_info, word) &&
               is_inside(table, core->continuation_state, sizeof(int32_t));
    return is_inside(table, core->code, word) && is_inside(table, core->other_code, word) &&
           is_inside(table, core->extra, word) && is_inside(table, core->keeper, word);
}

struct call_reader call_classes_reader(const struct call_classes *classes,
                                       struct type_source *source, uintptr_t class)
{
    const struct core_classes *core = &classes->core;
    if (!clr_knows(source->layout, PART_CALLS))
        return (struct call_reader){.kind = READ_NOTHING};
    uint32_t state = state_offset(classes, source, class);
    enum reading kind = inherited_reading(core, source, class);
    if (kind == READ_NOTHING)
        return (struct call_reader){.state = state, .kind = state ? READ_MACHINE : READ_NOTHING};
    if (!has_room_for(core, class_table_of(source, class), kind))
        return (struct call_reader){.kind = READ_NOTHING};
    if (kind != READ_TASK)
        state = kind == READ_RESUME ? core->continuation_state : 0;
    return (struct call_reader){.state = state, .kind = kind};
}

bool call_keeper_may_be_dynamic(const struct core_classes *core, const struct clr *clr,
                                uintptr_t keeper)
{
    uintptr_t class = clr_word(clr, keeper) & ~(uintptr_t)7;
    return !class || (class != core->method_info && class != core->loader);
}

bool class_declares_method(struct type_source *source, uintptr_t class, uint32_t token)
{
    struct class_info info;
    struct metadata_item item;
    return TOKEN_ROW(token) && class_info_read(source, class, &info) &&
           metadata_read(source_metadata(source, info.module, token), token, &item, NULL) &&
           item.owner == info.token;
}
