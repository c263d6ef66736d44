#include "agent/coreclr/statics.h"

#include <string.h>

#include "agent/coreclr/generic_statics.h"
#include "agent/coreclr/object_layout.h"
#include "agent/coreclr/profiler.h"
#include "agent/coreclr/struct_index.h"

enum { MAX_STATICS = 1 << 16, NAMES_CAPACITY = 4 << 20, FIELDS_AT_ONCE = 64 };
enum { STATIC_IN_DOMAIN = 0x1, STATIC_IN_THREAD = 0x2 };

struct static_field {
    uintptr_t class;
    uintptr_t slot; /* where its reference lies, if that is known for good; else ask the API */
    uint32_t token, name;
    bool is_per_thread, is_struct;
};

struct statics {
    uintptr_t domain;
    bool is_incomplete;
    size_t count, names_size;
    struct static_field fields[MAX_STATICS];
    char names[NAMES_CAPACITY];
};

struct search {
    struct profiler *profiler;
    struct class_table *classes;
    struct struct_index *structs;
    struct statics *statics;
    struct peeker peeker;
};

static void add_field(struct search *search, struct com_object *import, struct static_field field)
{
    struct statics *statics = search->statics;
    if (statics->count == MAX_STATICS || NAMES_CAPACITY - statics->names_size < MAX_NAME_UNITS) {
        statics->is_incomplete = true;
        return;
    }
    struct text name = text_begin(statics->names + statics->names_size, MAX_NAME_UNITS);
    struct field_definition definition;
    type_add_name(search->profiler, field.class, &name);
    text_add(&name, ".");
    field_definition_read(import, field.token, &definition, &name);
    field.name = (uint32_t)statics->names_size;
    statics->names_size += name.size + 1;
    statics->fields[statics->count++] = field;
}

static void add_generic_static(struct search *search, struct com_object *import, uintptr_t class,
                               uint32_t token)
{
    uintptr_t slot =
        generic_static_slot(&search->peeker, search->profiler->major_version, class, token);
    if (slot)
        add_field(search, import,
                  (struct static_field){.class = class, .token = token, .slot = slot});
}

static void add_plain_static(struct search *search, struct com_object *import, uintptr_t class,
                             uint32_t token, bool is_struct)
{
    uint32_t kind = 0;
    COM_CALL(search->profiler->info, INFO_GET_STATIC_FIELD_INFO, class, token, &kind);
    if (kind & (STATIC_IN_DOMAIN | STATIC_IN_THREAD))
        add_field(search, import,
                  (struct static_field){.class = class,
                                        .token = token,
                                        .is_per_thread = kind & STATIC_IN_THREAD,
                                        .is_struct = is_struct});
}

static void add_statics_of(struct search *search, uintptr_t class, const struct class_info *info)
{
    struct com_object *import =
        modules_import(&search->profiler->modules, info->module, info->token);
    void *cursor = NULL;
    uint32_t tokens[FIELDS_AT_ONCE], count = 0;
    while (import && COM_CALL(import, IMPORT_ENUM_FIELDS, &cursor, info->token, tokens,
                              FIELDS_AT_ONCE, &count) == COM_OK) {
        for (uint32_t i = 0; i < count; i++) {
            struct field_definition field;
            if (!field_definition_read(import, tokens[i], &field, NULL) ||
                (field.flags & (FIELD_IS_STATIC | FIELD_IS_LITERAL)) != FIELD_IS_STATIC)
                continue;
            enum element_type element = signature_read_type(&field.type).element;
            bool is_struct = element == ELEMENT_VALUE_TYPE;
            if ((field.flags & FIELD_HAS_ADDRESS) ||
                !(is_struct || element_is_reference(element) || element == ELEMENT_TYPE_PARAMETER))
                continue;
            if (info->argument_count)
                add_generic_static(search, import, class, tokens[i]);
            else
                add_plain_static(search, import, class, tokens[i], is_struct);
        }
    }
    if (cursor)
        COM_CALL(import, IMPORT_CLOSE_ENUM, cursor);
}

static bool is_framework(const struct module *module)
{
    return strncmp(module->name, "System.", strlen("System.")) == 0 ||
           strncmp(module->name, "Microsoft.", strlen("Microsoft.")) == 0;
}

static void look_at_class(void *context, const struct module *module, uintptr_t class)
{
    struct search *search = context;
    const struct method_table *table = pointer_to(class);
    struct class_info info;
    struct_index_add(search->structs, search->profiler, class, module->is_collectible);
    search->statics->domain = module->domain;
    /* A collectible class's statics are no roots: its loader holds them. */
    if (module->is_collectible || class_element_size(table) ||
        !class_info_read(search->profiler, class, &info))
        return;
    add_statics_of(search, class, &info);
    /* So that `check` can tell a class with no instance left from a mistyped name. */
    if (table->parent && !info.argument_count && !is_framework(module))
        class_table_number(search->classes, class);
}

struct statics *statics_find(struct session *session)
{
    struct profiler *profiler = session->context;
    if (!session->local)
        session->local = agent_map(sizeof(struct struct_index));
    struct search search = {.profiler = profiler,
                            .classes = session->classes,
                            .structs = session->local,
                            .statics = agent_map(sizeof *search.statics)};
    if (!search.structs || !search.statics || !peeker_open(&search.peeker)) {
        statics_free(search.statics);
        return NULL;
    }
    pthread_mutex_lock(&profiler->unload_lock);
    struct_index_clear(search.structs, profiler);
    if (!loaded_types_visit(&search.structs->types, profiler, look_at_class, &search))
        search.statics->is_incomplete = true;
    pthread_mutex_unlock(&profiler->unload_lock);
    peeker_close(&search.peeker);
    return search.statics;
}

bool statics_are_complete(const struct statics *statics)
{
    return !statics->is_incomplete;
}

void statics_free(struct statics *statics)
{
    agent_unmap(statics, sizeof *statics);
}

/* For a struct, the API gives an address inside its box. */
static void add_root(const struct statics *statics, const struct static_field *field,
                     uintptr_t address, struct walk *walk)
{
    uintptr_t object = address && !field->is_struct ? word_at(address) : address;
    if (object)
        walk_add_root(walk, field->is_per_thread ? ROOT_THREAD_STATIC : ROOT_STATIC, object,
                      statics->names + field->name);
}

static void add_thread_roots(const struct statics *statics, const struct static_field *field,
                             struct profiler *profiler, struct walk *walk)
{
    for (size_t i = 0; i < profiler->threads.count; i++) {
        uintptr_t address = 0;
        if (COM_CALL(profiler->info, INFO_GET_THREAD_STATIC_ADDRESS2, field->class, field->token,
                     statics->domain, profiler->threads.ids[i], &address) >= 0)
            add_root(statics, field, address, walk);
    }
}

void statics_add_roots(const struct statics *statics, struct profiler *profiler, struct walk *walk)
{
    pthread_mutex_lock(&profiler->threads.lock);
    for (size_t i = 0; i < statics->count; i++) {
        const struct static_field *field = &statics->fields[i];
        uintptr_t address = field->slot;
        if (field->is_per_thread)
            add_thread_roots(statics, field, profiler, walk);
        else if (address || COM_CALL(profiler->info, INFO_GET_APP_DOMAIN_STATIC_ADDRESS,
                                     field->class, field->token, statics->domain, &address) >= 0)
            add_root(statics, field, address, walk);
    }
    pthread_mutex_unlock(&profiler->threads.lock);
}
