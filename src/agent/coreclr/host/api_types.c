#include "agent/coreclr/host/api_types.h"

#include <string.h>

#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/types/type_names.h"
#include "clr/names.h"
#include "clr/types.h"

static struct profiler *profiler_of(struct type_source *source)
{
    return (struct profiler *)((char *)source - offsetof(struct profiler, types));
}

static const struct method_table *table(struct type_source *source, uintptr_t class)
{
    (void)source;
    return class_at(class);
}

static bool read_class(struct type_source *source, uintptr_t class, struct class_info *info)
{
    hresult result = COM_CALL(profiler_of(source)->info, INFO_GET_CLASS_ID_INFO2, class,
                              &info->module, &info->token, &info->parent, MAX_TYPE_ARGUMENTS,
                              &info->argument_count, info->arguments);
    if (info->argument_count > MAX_TYPE_ARGUMENTS)
        info->argument_count = MAX_TYPE_ARGUMENTS;
    return result >= 0 && info->module;
}

static uint32_t read_array(struct type_source *source, uintptr_t class, uintptr_t *element)
{
    uintptr_t found = 0;
    uint32_t element_type = 0, rank = 0;
    if (COM_CALL(profiler_of(source)->info, INFO_IS_ARRAY_CLASS, class, &element_type, &found,
                 &rank) != COM_OK)
        return 0;
    *element = found;
    return rank;
}

static uint8_t read_composite(struct type_source *source, uintptr_t type, uintptr_t *target)
{
    if (!(type & TYPE_DESC_TAG))
        return 0;
    struct own_memory memory;
    own_memory_open(&memory, source->layout);
    uint8_t element = clr_type_read_composite(&memory.clr, type, target);
    own_memory_close(&memory);
    return element;
}

static bool read_fields(struct type_source *source, uintptr_t class, struct field_place *places,
                        uint32_t capacity, uint32_t *count)
{
    hresult result = COM_CALL(profiler_of(source)->info, INFO_GET_CLASS_LAYOUT, class, places,
                              capacity, count, NULL);
    return result >= 0 && *count < capacity;
}

static uint32_t struct_size(struct type_source *source, uintptr_t class)
{
    uint32_t count = 0, size = 0;
    COM_CALL(profiler_of(source)->info, INFO_GET_CLASS_LAYOUT, class, NULL, 0, &count, &size);
    return size;
}

static void find_core_library(void *context, const struct module *module)
{
    uintptr_t *core_library = context;
    if (!*core_library && strcmp(module->name, "System.Private.CoreLib.dll") == 0)
        *core_library = module->id;
}

/* Only for classes that are loaded before any managed code runs. */
static uintptr_t find_basic_class(struct profiler *profiler, uintptr_t module, const char *name,
                                  uint32_t *token)
{
    uintptr_t class = 0;
    *token = names_find_type(modules_metadata(&profiler->modules, module, 0), name);
    if (*token)
        COM_CALL(profiler->info, INFO_GET_CLASS_FROM_TOKEN_AND_TYPE_ARGS, module, *token, 0, NULL,
                 &class);
    return class;
}

static uintptr_t find_landmarks(struct type_source *source, struct clr_landmarks *marks)
{
    struct profiler *profiler = profiler_of(source);
    modules_visit(&profiler->modules, find_core_library, &marks->core_library);
    uintptr_t module = marks->core_library;
    if (!module)
        return 0;
    marks->object_class = find_basic_class(profiler, module, "System.Object", &marks->object_token);
    marks->string_class = find_basic_class(profiler, module, "System.String", &marks->string_token);
    if (marks->string_class)
        marks->empty_string_token = names_find_field(
            modules_metadata(&profiler->modules, module, 0), marks->string_token, "Empty");
    uint32_t value_type = 0;
    return find_basic_class(profiler, module, "System.ValueType", &value_type);
}

static const struct module *module(struct type_source *source, uintptr_t id)
{
    return modules_get(&profiler_of(source)->modules, id);
}

static const struct metadata *metadata(struct type_source *source, uintptr_t id, uint32_t token)
{
    return modules_metadata(&profiler_of(source)->modules, id, token);
}

static void visit_modules(struct type_source *source, module_visitor *visit, void *context)
{
    modules_visit(&profiler_of(source)->modules, visit, context);
}

static uint64_t unload_count(struct type_source *source)
{
    return atomic_load(&profiler_of(source)->unload_count);
}

const struct type_queries api_type_queries = {
    .table = table,
    .read_class = read_class,
    .read_array = read_array,
    .read_composite = read_composite,
    .read_fields = read_fields,
    .struct_size = struct_size,
    .find_landmarks = find_landmarks,
    .module = module,
    .metadata = metadata,
    .visit_modules = visit_modules,
    .unload_count = unload_count,
};

bool method_add_name(struct profiler *profiler, uintptr_t function, struct text *name)
{
    return method_add_name_in(profiler, function, 0, name);
}

bool method_add_name_in(struct profiler *profiler, uintptr_t function, uintptr_t shared_class,
                        struct text *name)
{
    uintptr_t class = 0, module_id = 0;
    uint32_t token = 0;
    hresult result =
        COM_CALL(profiler->info, INFO_GET_FUNCTION_INFO, function, &class, &module_id, &token);
    return result >= 0 && type_add_method_name(&profiler->types, class ? class : shared_class,
                                               module_id, token, name);
}
