#include "agent/coreclr/snapshot/call_classes.h"

#include <string.h>

#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/types/type_names.h"
#include "clr/names.h"
#include "clr/row_table.h"
#include "clr/types.h"

enum { MAX_FIELDS = 2048, SLOT_COUNT = 1 << MACHINE_SLOT_BITS, NOT_FOUND = -1 };

/* Of a field that the class declares or inherits. In a struct it counts from the first field. */
static int64_t find_offset(struct profiler *profiler, uintptr_t class, const char *name)
{
    struct {
        uint32_t token, offset;
    } fields[MAX_FIELDS];
    struct class_info info;
    for (; class && class_info_read(&profiler->types, class, &info); class = info.parent) {
        const struct metadata *metadata =
            modules_metadata(&profiler->modules, info.module, info.token);
        uint32_t count = 0, token = names_find_field(metadata, info.token, name);
        if (!token || COM_CALL(profiler->info, INFO_GET_CLASS_LAYOUT, class, fields, MAX_FIELDS,
                               &count, NULL) < 0)
            continue;
        for (uint32_t i = 0; i < count && i < MAX_FIELDS; i++)
            if (fields[i].token == token)
                return fields[i].offset;
    }
    return NOT_FOUND;
}

/* Of a class. .NET 11 has other names for some. */
static bool find_field(struct profiler *profiler, uintptr_t class, const char *name,
                       const char *later_name, uint32_t *offset)
{
    int64_t found = find_offset(profiler, class, name);
    if (found == NOT_FOUND && later_name)
        found = find_offset(profiler, class, later_name);
    /* A collection may be using what an earlier round found. */
    if (found > 0)
        *offset = (uint32_t)found;
    return found > 0;
}

static uintptr_t find_core_class(struct profiler *profiler, const struct clr *clr,
                                 const struct loaded_types *types, const char *name)
{
    const struct clr_landmarks *core = &types->landmarks;
    uint32_t token = names_find_type(
        modules_metadata(&profiler->modules, core->core_library, core->object_token), name);
    if (!token || !types->tables.definitions)
        return 0;
    uintptr_t class = row_table_get(clr, core->core_library + types->tables.definitions, token);
    return clr_class_shared_part(clr, class) ? class : 0;
}

static void find_core(struct core_classes *core, struct profiler *profiler, const struct clr *clr,
                      const struct loaded_types *types)
{
    uintptr_t class = find_core_class(profiler, clr, types, "System.Threading.Tasks.Task");
    if (find_field(profiler, class, "m_stateFlags", NULL, &core->task_flags))
        core->task = class;
    class = find_core_class(profiler, clr, types, "System.MulticastDelegate");
    if (find_field(profiler, class, "_methodPtr", NULL, &core->code) &&
        find_field(profiler, class, "_methodPtrAux", NULL, &core->other_code) &&
        find_field(profiler, class, "_invocationCount", "_extraData", &core->extra) &&
        find_field(profiler, class, "_methodBase", "_helperObject", &core->keeper))
        core->delegate = class;
    class = find_core_class(profiler, clr, types, "System.Runtime.CompilerServices.Continuation");
    if (clr_has(clr, CLR_RESUME_ADDRESS) &&
        find_field(profiler, class, "ResumeInfo", NULL, &core->resume_info) &&
        find_field(profiler, class, "State", NULL, &core->continuation_state))
        core->continuation = class;
    core->method_info =
        find_core_class(profiler, clr, types, "System.Reflection.RuntimeMethodInfo");
    core->loader = find_core_class(profiler, clr, types, "System.Reflection.LoaderAllocator");
}

static size_t slot_of(const struct call_classes *classes, uintptr_t class)
{
    size_t slot = class_table_hash(class, MACHINE_SLOT_BITS);
    for (uintptr_t held; (held = atomic_load(&classes->machines[slot].class)) && held != class;)
        slot = (slot + 1) % SLOT_COUNT;
    return slot;
}

static void add_machine(struct call_classes *classes, struct profiler *profiler, uintptr_t class,
                        int64_t offset)
{
    struct machine_class *entry = &classes->machines[slot_of(classes, class)];
    if (!atomic_load(&entry->class) && ++classes->machine_count > SLOT_COUNT / 2)
        return;
    entry->state = (uint32_t)offset;
    entry->is_collectible = class_at(class)->flags & IS_COLLECTIBLE;
    entry->unload_count = atomic_load(&profiler->unload_count);
    atomic_store(&entry->class, class);
}

/* The core library's boxes are generic over a result and a state machine. */
static bool is_box(struct profiler *profiler, const struct loaded_types *types,
                   const struct class_info *info)
{
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    struct metadata_item item;
    return info->module == types->landmarks.core_library && info->argument_count == 2 &&
           metadata_read(modules_metadata(&profiler->modules, info->module, info->token),
                         info->token, &item, &name) &&
           strstr(name.chars, "StateMachineBox`1");
}

void call_classes_meet(struct call_classes *classes, struct profiler *profiler,
                       const struct clr *clr, const struct loaded_types *types, uintptr_t class)
{
    if (!clr_knows(clr->layout, PART_CALLS))
        return;
    if (!classes->has_core)
        find_core(&classes->core, profiler, clr, types);
    classes->has_core = true;
    struct class_info info;
    if (!(class_at(class)->flags & HAS_REFERENCES) ||
        !class_info_read(&profiler->types, class, &info) || !is_box(profiler, types, &info) ||
        (info.arguments[1] & TYPE_DESC_TAG))
        return;
    uintptr_t machine = info.arguments[1];
    int64_t state = find_offset(profiler, machine, "<>1__state");
    uint32_t start = 0;
    if (state == NOT_FOUND)
        return;
    /* A debug build and an async iterator have the machine as an object of its own. */
    if (!class_is_value_type(&profiler->types, types, machine))
        add_machine(classes, profiler, machine, state);
    else if (find_field(profiler, class, "StateMachine", NULL, &start))
        add_machine(classes, profiler, class, start + state);
}

uint32_t call_classes_state_offset(const struct call_classes *classes,
                                   const struct profiler *profiler, uintptr_t class)
{
    const struct machine_class *entry = &classes->machines[slot_of(classes, class)];
    bool may_be_another =
        entry->is_collectible && entry->unload_count != atomic_load(&profiler->unload_count);
    bool is_inside =
        entry->state + sizeof(int32_t) <= class_at(class)->base_size - OBJECT_HEADER_SIZE;
    return atomic_load(&entry->class) == class && !may_be_another && is_inside ? entry->state : 0;
}
