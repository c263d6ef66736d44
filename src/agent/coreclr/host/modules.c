#include "agent/coreclr/host/modules.h"

#include <string.h>

#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/host/runtime_library.h"
#include "agent/text.h"
#include "clr/image.h"
#include "clr/signature.h"

enum { MODULE_IS_DYNAMIC = 0x4, MODULE_IS_COLLECTIBLE = 0x8, MODULE_IS_FLAT = 0x20 };
enum { DISPENSER_OPEN_SCOPE_ON_MEMORY = 5, OPEN_READ_ONLY = 0x10, MAX_PATH_UNITS = 4096 };

static const struct guid import_id = {
    0x7DAC8207, 0xD3AE, 0x4C75, {0x9B, 0x67, 0x92, 0x80, 0x1A, 0x49, 0x7D, 0x44}};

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

static bool describe_module(struct modules *modules, uintptr_t id, struct module *module)
{
    uint16_t path[MAX_PATH_UNITS] = {0};
    uint32_t length = 0, flags = 0;
    uintptr_t assembly = 0;
    *module = (struct module){.id = id};
    if (COM_CALL(modules->info, INFO_GET_MODULE_INFO2, id, &module->image, MAX_PATH_UNITS - 1,
                 &length, path, &assembly, &flags) < 0)
        return false;
    module->is_dynamic = flags & MODULE_IS_DYNAMIC;
    module->is_collectible = flags & MODULE_IS_COLLECTIBLE;
    module->is_flat = flags & MODULE_IS_FLAT;
    COM_CALL(modules->info, INFO_GET_ASSEMBLY_INFO, assembly, 0, NULL, NULL, &module->domain, NULL);
    name_module(modules, module, path, assembly);
    for (size_t i = 0; i < modules->count; i++)
        module->copy += modules->ids[i] && !modules->entries[i].is_collectible &&
                        strcmp(modules->entries[i].name, module->name) == 0;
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
static struct module *find_or_add(struct modules *modules, uintptr_t id)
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
    const struct module *module = find_or_add(modules, id);
    pthread_mutex_unlock(&modules->lock);
    return module;
}

static struct com_object *find_dispenser(const struct com_object *info)
{
    static const struct guid class_id = {
        0xE5CB7A31, 0x7512, 0x11D2, {0x89, 0xCE, 0x00, 0x80, 0xC7, 0x92, 0xE5, 0xD8}};
    static const struct guid interface_id = {
        0x809C652E, 0x7396, 0x11D2, {0x97, 0x71, 0x00, 0xA0, 0xC9, 0xB4, 0xD5, 0x0C}};
    hresult (*get_dispenser)(const struct guid *, const struct guid *, struct com_object **) =
        runtime_library_symbol(info, "MetaDataGetDispenser");
    struct com_object *dispenser = NULL;
    if (get_dispenser)
        get_dispenser(&class_id, &interface_id, &dispenser);
    return dispenser;
}

/* Asking the runtime for a module's metadata converts it for good to a slower, writable form. So
 * we open a reader of our own on the image, where there is one. */
static struct com_object *open_own_import(struct modules *modules, const struct module *module)
{
    if (!modules->has_sought_dispenser)
        modules->dispenser = find_dispenser(modules->info);
    modules->has_sought_dispenser = true;
    uint32_t size = 0;
    struct own_memory memory;
    own_memory_open(&memory, NULL);
    const uint8_t *metadata =
        module->image && !module->is_dynamic
            ? image_find_metadata(&memory.clr, module->image, module->is_flat, &size)
            : NULL;
    own_memory_close(&memory);
    struct com_object *import = NULL;
    if (metadata && modules->dispenser)
        COM_CALL(modules->dispenser, DISPENSER_OPEN_SCOPE_ON_MEMORY, metadata, size, OPEN_READ_ONLY,
                 &import_id, &import);
    return import;
}

/* Needs the lock. */
static struct com_object *import_for(struct modules *modules, struct module *module, uint32_t token)
{
    if (!module->own_import && !module->runtime_import)
        module->own_import = open_own_import(modules, module);
    /* Hot reload adds tokens that the image lacks. */
    bool has_row = TOKEN_ROW(token);
    if (module->own_import &&
        (!has_row || COM_CALL(module->own_import, IMPORT_IS_VALID_TOKEN, token)))
        return module->own_import;
    if (!module->runtime_import)
        COM_CALL(modules->info, INFO_GET_MODULE_METADATA, module->id, 0, &import_id,
                 &module->runtime_import);
    return module->runtime_import;
}

struct com_object *modules_import(struct modules *modules, uintptr_t id, uint32_t token)
{
    pthread_mutex_lock(&modules->lock);
    struct module *module = find_or_add(modules, id);
    struct com_object *import = module ? import_for(modules, module, token) : NULL;
    pthread_mutex_unlock(&modules->lock);
    return import;
}

void modules_visit(struct modules *modules, void (*visit)(void *context, const struct module *),
                   void *context)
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

static void release(struct com_object **object)
{
    if (*object)
        COM_CALL(*object, UNKNOWN_RELEASE);
    *object = NULL;
}

static void forget_at(struct modules *modules, size_t at)
{
    release(&modules->entries[at].own_import);
    release(&modules->entries[at].runtime_import);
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
    release(&modules->dispenser);
    modules->has_sought_dispenser = false;
    pthread_mutex_unlock(&modules->lock);
}
