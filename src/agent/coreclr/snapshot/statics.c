#include "agent/coreclr/snapshot/statics.h"

#include <string.h>

#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/snapshot/call_classes.h"
#include "agent/coreclr/snapshot/static_list.h"
#include "agent/coreclr/snapshot/struct_index.h"
#include "clr/row_table.h"
#include "clr/statics.h"

enum { MAX_STATIC_NAME = 2 * MAX_NAME_UNITS };

static const char unknown_version_note[] =
    "statics were not looked for and fields have no names, as heapdb does not know this runtime's "
    "types; use a newer heapdb";
static const char added_note[] = "statics that hot reload added to a generic class were not found, "
                                 "so what they hold may have no root";

struct search {
    struct profiler *profiler;
    struct class_table *classes;
    struct struct_index *structs;
    struct call_classes *calls;
    struct statics *statics;
    struct storage_reader reader;
    bool is_calibrated;
};

/* The class whose statics are being listed. */
struct owner {
    struct search *search;
    uintptr_t class, field_table;
    bool is_generic;
    uint32_t first_added_row; /* of the module's fields, or 0 */
    const struct metadata *metadata;
    bool has_sought_storage, has_storage;
    struct class_storage storage;
};

static void add_field(struct search *search, const struct owner *owner, struct static_field field)
{
    struct statics *statics = search->statics;
    if (statics->count == MAX_STATICS ||
        STATIC_NAMES_CAPACITY - statics->names_size < MAX_STATIC_NAME) {
        statics->note = STATICS_MISSING_NOTE;
        return;
    }
    struct text name = text_begin(statics->names + statics->names_size, MAX_NAME_UNITS);
    struct metadata_item definition;
    type_add_name(search->profiler, field.class, &name);
    /* However long the class's name, the field's has room. */
    name.capacity = MAX_STATIC_NAME;
    text_add(&name, ".");
    metadata_read(owner->metadata, field.token, &definition, &name);
    field.name = (uint32_t)statics->names_size;
    statics->names_size += name.size + 1;
    statics->fields[statics->count++] = field;
}

static uintptr_t ask_for_slot(const struct search *search, uintptr_t class, uint32_t token)
{
    uintptr_t slot = 0;
    return COM_CALL(search->profiler->info, INFO_GET_APP_DOMAIN_STATIC_ADDRESS, class, token,
                    search->statics->domain, &slot) >= 0
               ? slot
               : 0;
}

static void calibrate(struct search *search)
{
    const struct loaded_types *types = &search->structs->types;
    const struct clr_landmarks *marks = &types->landmarks;
    struct field_record record;
    uintptr_t slot = ask_for_slot(search, marks->string_class, marks->empty_string_token);
    if (slot && field_record_find(search->reader.clr, marks->core_library + types->tables.fields,
                                  marks->empty_string_token, &record))
        storage_reader_calibrate(&search->reader, &record, slot);
    search->is_calibrated = true;
}

static bool find_storage(struct search *search, struct owner *owner)
{
    if (!owner->has_sought_storage)
        owner->has_storage =
            class_storage_find(&search->reader, owner->class, owner->is_generic, &owner->storage);
    owner->has_sought_storage = true;
    return owner->has_storage;
}

/* Takes an address that was read privately, and makes sure that the pause can follow it. */
static uintptr_t readable_slot(struct search *search, uintptr_t slot)
{
    uintptr_t reference = 0;
    if (!slot || clr_read(search->reader.clr, slot, &reference, sizeof reference))
        return slot;
    search->statics->note = STATICS_MISSING_NOTE;
    return 0;
}

static void add_hot_reloaded(struct search *search, const struct owner *owner, uint32_t token,
                             uintptr_t record_address, const struct field_record *record)
{
    struct static_field field = {.class = owner->class, .token = token};
    if (!added_static_find(search->reader.clr, record_address, &field.slot))
        search->statics->note = STATICS_MISSING_NOTE;
    else if (field_record_holds_reference(record) &&
             (field.slot = readable_slot(search, field.slot)))
        add_field(search, owner, field);
}

/* Wherever the API answers, it vouches for our own reading, or condemns it. */
static void check_slot(struct search *search, const struct static_field *field)
{
    uintptr_t slot = field->slot && !field->is_struct && field->api_knows
                         ? ask_for_slot(search, field->class, field->token)
                         : 0;
    if (slot && slot != field->slot) {
        search->statics->is_misread = true;
        search->statics->note = STATICS_MISSING_NOTE;
    }
}

static void add_static(struct search *search, struct owner *owner, uint32_t token)
{
    struct field_record record;
    uintptr_t address = field_record_find(search->reader.clr, owner->field_table, token, &record);
    if (address && !owner->is_generic && field_record_is_added(&record)) {
        add_hot_reloaded(search, owner, token, address, &record);
        return;
    }
    bool has_storage = find_storage(search, owner);
    bool has_record =
        owner->is_generic
            ? has_storage && class_storage_find_field(search->reader.clr, owner->class,
                                                      &owner->storage, token, &record)
            : address && record.class == owner->class;
    bool is_added =
        owner->is_generic && owner->first_added_row && TOKEN_ROW(token) >= owner->first_added_row;
    if (!has_storage || !has_record)
        search->statics->note = is_added ? added_note : STATICS_MISSING_NOTE;
    if (!has_record || !field_record_holds_reference(&record))
        return;
    struct static_field field = {.class = owner->class,
                                 .token = token,
                                 .offset = record.offset,
                                 .api_knows = !owner->is_generic,
                                 .is_per_thread = record.is_per_thread,
                                 .is_struct = record.element == ELEMENT_VALUE_TYPE};
    if (field.is_per_thread)
        field.per_thread = owner->storage.per_thread;
    else if (owner->storage.references)
        field.slot = readable_slot(search, owner->storage.references + record.offset);
    check_slot(search, &field);
    if (field.api_knows || field.slot || field.per_thread.is_given)
        add_field(search, owner, field);
}

static bool may_hold_reference(const struct metadata *metadata, uint32_t token)
{
    struct metadata_item field;
    if (!metadata_read(metadata, token, &field, NULL) ||
        (field.flags & (FIELD_IS_STATIC | FIELD_IS_LITERAL | FIELD_HAS_ADDRESS)) != FIELD_IS_STATIC)
        return false;
    enum element_type element = signature_read_type(&field.type).element;
    return element == ELEMENT_VALUE_TYPE || element == ELEMENT_TYPE_PARAMETER ||
           element_is_reference(element);
}

static void look_at_field(void *context, uint32_t token)
{
    struct owner *owner = context;
    if (may_hold_reference(owner->metadata, token))
        add_static(owner->search, owner, token);
}

static void add_statics_of(struct search *search, uintptr_t class, const struct class_info *info)
{
    struct owner owner = {.search = search,
                          .class = class,
                          .field_table = info->module + search->structs->types.tables.fields,
                          .is_generic = info->argument_count > 0};
    /* After a hot reload, only metadata that has the added fields lists them. */
    uint32_t added = row_table_first_added(search->reader.clr, owner.field_table);
    owner.first_added_row = added;
    owner.metadata = modules_metadata(&search->profiler->modules, info->module,
                                      added ? TOKEN_FIELD | added : info->token);
    if (!owner.metadata) {
        search->statics->note = STATICS_MISSING_NOTE;
        return;
    }
    metadata_visit_fields(owner.metadata, info->token, look_at_field, &owner);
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
    call_classes_meet(search->calls, search->profiler, search->reader.clr, &search->structs->types,
                      class);
    search->statics->domain = module->domain;
    search->statics->has_met_collectible |= module->is_collectible;
    if (!search->is_calibrated)
        calibrate(search);
    /* A collectible class's statics are no roots: its loader holds them. */
    if (module->is_collectible || class_element_size(table) ||
        !class_info_read(search->profiler, class, &info))
        return;
    add_statics_of(search, class, &info);
    /* So that `check` can tell a class with no instance left from a mistyped name. */
    if (table->parent && !info.argument_count && !is_framework(module))
        class_table_number(search->classes, class);
}

struct statics *statics_find(struct session *session, struct call_classes *calls)
{
    struct profiler *profiler = session->context;
    if (!session->local)
        session->local = agent_map(sizeof(struct struct_index));
    struct statics *statics = agent_map(sizeof *statics);
    if (!session->local || !statics || !own_memory_open(&statics->memory, &profiler->layout)) {
        agent_unmap(statics, sizeof *statics);
        return NULL;
    }
    if (!clr_knows(&profiler->layout, PART_TYPES)) {
        statics->note = unknown_version_note;
        return statics;
    }
    struct search search = {.profiler = profiler,
                            .classes = session->classes,
                            .structs = session->local,
                            .calls = calls,
                            .statics = statics,
                            .reader = {.clr = &statics->memory.clr}};
    pthread_mutex_lock(&profiler->unload_lock);
    calls->has_core = false;
    search.structs->has_all |= session->wants_values;
    struct_index_clear(search.structs, profiler);
    if (!loaded_types_visit(&search.structs->types, profiler, search.reader.clr, look_at_class,
                            &search))
        statics->note = STATICS_MISSING_NOTE;
    pthread_mutex_unlock(&profiler->unload_lock);
    return statics;
}

const char *statics_note(const struct statics *statics)
{
    return statics->note;
}

bool statics_met_collectible(const struct statics *statics)
{
    return statics->has_met_collectible;
}

void statics_free(struct statics *statics)
{
    if (statics)
        own_memory_close(&statics->memory);
    agent_unmap(statics, sizeof *statics);
}
