/* Where a piece of code comes from, and what can take it away. */
#include <string.h>

#include "agent/coreclr/host/api_types.h"
#include "agent/coreclr/tracing/tracing.h"

enum { INFO_GET_FUNCTION_INFO2 = 38, INFO_GET_CODE_INFO4 = 92 };
/* How many classes of a generic method's arguments are looked at. */
enum { MAX_SEARCHED_CLASSES = 256 };

uint32_t code_parts_of(struct tracing *tracing, uintptr_t start,
                       struct code_part parts[CODE_PART_COUNT])
{
    uint32_t count = 0;
    if (COM_CALL(tracing->profiler->info, INFO_GET_CODE_INFO4, start, CODE_PART_COUNT, &count,
                 parts) < 0)
        return 0;
    return count < CODE_PART_COUNT ? count : CODE_PART_COUNT;
}

static void note_module(struct code_origin *origin, const struct module *module)
{
    if (!module)
        return;
    origin->is_collectible = module->is_collectible;
    memcpy(origin->module_name, module->name, sizeof origin->module_name);
}

/* An instance of a generic class or method goes when a module of its type arguments does. */
static void search_arguments(struct profiler *profiler, struct code_origin *origin)
{
    uintptr_t classes[MAX_SEARCHED_CLASSES] = {0};
    uint32_t count = 0;
    COM_CALL(profiler->info, INFO_GET_FUNCTION_INFO2, origin->method, 0, &classes[0], NULL, NULL,
             MAX_TYPE_ARGUMENTS, &count, &classes[1]);
    count = 1 + (count < MAX_TYPE_ARGUMENTS ? count : MAX_TYPE_ARGUMENTS);
    struct class_info info;
    for (uint32_t i = 0; i < count && !origin->argument_owner; i++) {
        if (!classes[i] || !class_info_read(&profiler->types, classes[i], &info))
            continue;
        const struct module *module = modules_get(&profiler->modules, info.module);
        if (module && module->is_collectible && module->id != origin->module)
            origin->argument_owner = module->id;
        for (uint32_t j = 0; j < info.argument_count && count < MAX_SEARCHED_CLASSES; j++)
            classes[count++] = info.arguments[j];
    }
    origin->may_be_generic = count > 1 || !classes[0];
}

void code_origin_ask(struct tracing *tracing, struct code_origin *origin)
{
    note_module(origin, modules_get(&tracing->profiler->modules, origin->module));
    if (origin->may_be_generic)
        search_arguments(tracing->profiler, origin);
}

bool code_origin_recall(struct tracing *tracing, struct code_origin *origin)
{
    struct modules *modules = &tracing->profiler->modules;
    pthread_mutex_lock(&modules->lock);
    size_t at = 0;
    while (at < modules->count && modules->ids[at] != origin->module)
        at++;
    bool is_loaded = origin->module && at < modules->count;
    note_module(origin, is_loaded ? &modules->entries[at].module : NULL);
    pthread_mutex_unlock(&modules->lock);
    return is_loaded || !origin->module;
}

uint64_t code_origin_add_method(struct tracing *tracing, const struct code_origin *origin,
                                const char *name, const char *signature)
{
    bool is_stub = origin->is_helper ||
                   (origin->is_dynamic && strncmp(name, "IL_STUB_", strlen("IL_STUB_")) == 0);
    bool is_collectible = origin->is_collectible || origin->argument_owner;
    const struct profile_method method = {
        .key = origin->method,
        .owner = origin->argument_owner ? origin->argument_owner : origin->module,
        .flags = (is_stub ? METHOD_IS_WRAPPER : 0) | (origin->is_dynamic ? METHOD_IS_DYNAMIC : 0) |
                 (is_collectible ? METHOD_IS_COLLECTIBLE : 0),
        .has_other_owners = origin->may_be_generic,
        .token = origin->token,
        .name = name,
        .signature = signature,
        .module = origin->module_name};
    return profile_add_method(tracing->profile, &method);
}
