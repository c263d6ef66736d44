#include "agent/coreclr/host/modules.h"

#include <string.h>

#include "agent/coreclr/host/own_memory.h"
#include "base/bounded_text.h"
#include "clr/image.h"

enum { MAX_PATH_UNITS = 4096 };

static void name_module(struct modules *modules, struct module *module, uint16_t *path,
                        uintptr_t assembly)
{
    const uint16_t *file = NULL;
    for (const uint16_t *at = path; *at; at++)
        if (*at == '/')
            file = at + 1;
    uint32_t length = 0;
    /* Without a file, the runtime gives a name from the metadata that tells little. */
    if (!file)
        COM_CALL(modules->info, INFO_GET_ASSEMBLY_INFO, assembly, MAX_PATH_UNITS - 1, &length, path,
                 NULL, NULL);
    struct text name = text_begin(module->name, sizeof module->name);
    text_add_utf16(&name, file ? file : path, MAX_PATH_UNITS);
    if (length && !module->is_dynamic)
        text_add(&name, ".dll");
}

static bool describe_module(struct modules *modules, uintptr_t id, struct module_entry *entry)
{
    struct module *module = &entry->module;
    uint16_t path[MAX_PATH_UNITS] = {0};
    uint32_t length = 0, flags = 0;
    uintptr_t assembly = 0;
    *entry = (struct module_entry){.module = {.id = id}};
    if (COM_CALL(modules->info, INFO_GET_MODULE_INFO2, id, &module->image, MAX_PATH_UNITS - 1,
                 &length, path, &assembly, &flags) < 0)
        return false;
    module->is_dynamic = flags & MODULE_IS_DYNAMIC;
    module->is_collectible = flags & MODULE_IS_COLLECTIBLE;
    module->is_flat = flags & MODULE_IS_FLAT;
    COM_CALL(modules->info, INFO_GET_ASSEMBLY_INFO, assembly, 0, NULL, NULL, &module->domain, NULL);
    name_module(modules, module, path, assembly);
    for (size_t i = 0; i < modules->count; i++)
        module->copy += modules->ids[i] && !modules->entries[i].module.is_collectible &&
                        strcmp(modules->entries[i].module.name, module->name) == 0;
    return true;
}

static size_t index_of(const struct modules *modules, uintptr_t id)
{
    size_t at = 0;
    while (at < modules->count && modules->ids[at] != id)
        at++;
    return at;
}

/* Needs the lock. */
static struct module_entry *find_or_add(struct modules *modules, uintptr_t id)
{
    size_t at = index_of(modules, id);
    if (!id || at < modules->count)
        return id ? &modules->entries[at] : NULL;
    at = index_of(modules, 0);
    if (at == MAX_MODULES || !describe_module(modules, id, &modules->entries[at]))
        return NULL;
    modules->ids[at] = id;
    modules->count += at == modules->count;
    return &modules->entries[at];
}

const struct module *modules_get(struct modules *modules, uintptr_t id)
{
    pthread_mutex_lock(&modules->lock);
    const struct module_entry *entry = find_or_add(modules, id);
    pthread_mutex_unlock(&modules->lock);
    return entry ? &entry->module : NULL;
}

static bool open_image_metadata(struct module_entry *entry)
{
    const struct module *module = &entry->module;
    if (!module->image || module->is_dynamic)
        return false;
    uint32_t size = 0;
    struct own_memory memory;
    own_memory_open(&memory, NULL);
    const uint8_t *bytes = image_find_metadata(&memory.clr, module->image, module->is_flat, &size);
    own_memory_close(&memory);
    return bytes && image_metadata_open(&entry->image_metadata, bytes, size);
}

/* Needs the lock. */
static const struct metadata *metadata_for(struct modules *modules, struct module_entry *entry,
                                           uint32_t token)
{
    struct runtime_metadata *asked = &entry->runtime_metadata;
    if (!entry->has_image_metadata && !asked->import)
        entry->has_image_metadata = open_image_metadata(entry);
    /* Hot reload and other profilers add tokens that the image lacks. */
    if (entry->has_image_metadata &&
        (!TOKEN_ROW(token) || tables_have(&entry->image_metadata.tables, token)))
        return &entry->image_metadata.metadata;
    return asked->import || runtime_metadata_open(asked, modules->info, entry->module.id)
               ? &asked->metadata
               : NULL;
}

const struct metadata *modules_metadata(struct modules *modules, uintptr_t id, uint32_t token)
{
    pthread_mutex_lock(&modules->lock);
    struct module_entry *entry = find_or_add(modules, id);
    const struct metadata *metadata = entry ? metadata_for(modules, entry, token) : NULL;
    pthread_mutex_unlock(&modules->lock);
    return metadata;
}

void modules_visit(struct modules *modules, module_visitor *visit, void *context)
{
    struct com_object *list = NULL;
    if (COM_CALL(modules->info, INFO_ENUM_MODULES, &list) < 0 || !list)
        return;
    uintptr_t id = 0;
    while (COM_CALL(list, ENUMERATOR_NEXT, 1, &id, NULL) == COM_OK) {
        const struct module *module = modules_get(modules, id);
        if (module && visit)
            visit(context, module);
    }
    COM_CALL(list, UNKNOWN_RELEASE);
}

static void forget_at(struct modules *modules, size_t at)
{
    runtime_metadata_close(&modules->entries[at].runtime_metadata);
    modules->ids[at] = 0;
}

void modules_forget(struct modules *modules, uintptr_t id)
{
    pthread_mutex_lock(&modules->lock);
    size_t at = index_of(modules, id);
    if (at < modules->count)
        forget_at(modules, at);
    pthread_mutex_unlock(&modules->lock);
}

void modules_close(struct modules *modules)
{
    pthread_mutex_lock(&modules->lock);
    for (; modules->count; modules->count--)
        forget_at(modules, modules->count - 1);
    pthread_mutex_unlock(&modules->lock);
}
