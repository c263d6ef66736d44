#include "agent/coreclr/types/static_list.h"

#include <string.h>

#include "agent/coreclr/types/type_names.h"
#include "clr/row_table.h"

enum { MAX_STATIC_NAME = 2 * MAX_NAME_UNITS };

static const char added_note[] = "statics that hot reload added to a generic class were not found, "
                                 "so what they hold may have no root";

/* The class whose statics are being listed. */
struct owner {
    struct static_search *search;
    uintptr_t class, field_table;
    bool is_generic;
    uint32_t first_added_row; /* of the module's fields, or 0 */
    const struct metadata *metadata;
    bool has_sought_storage, has_storage;
    struct class_storage storage;
};

static void add_field(struct static_search *search, const struct owner *owner,
                      struct static_field field)
{
    struct static_list *list = search->list;
    if (list->count == MAX_STATICS || STATIC_NAMES_CAPACITY - list->names_size < MAX_STATIC_NAME) {
        list->note = STATICS_MISSING_NOTE;
        return;
    }
    struct text name = text_begin(list->names + list->names_size, MAX_NAME_UNITS);
    struct metadata_item definition;
    type_add_name(search->source, field.class, &name);
    /* However long the class's name, the field's has room. */
    name.capacity = MAX_STATIC_NAME;
    text_add(&name, ".");
    metadata_read(owner->metadata, field.token, &definition, &name);
    field.name = (uint32_t)list->names_size;
    list->names_size += name.size + 1;
    list->fields[list->count++] = field;
}

static void calibrate(struct static_search *search)
{
    const struct loaded_types *types = search->types;
    const struct clr_landmarks *marks = &types->landmarks;
    struct field_record record;
    uintptr_t slot =
        search->ask_for_slot
            ? search->ask_for_slot(search->context, marks->string_class, marks->empty_string_token)
            : 0;
    if (field_record_find(search->reader.clr, marks->core_library + types->tables.fields,
                          marks->empty_string_token, &record))
        storage_reader_calibrate(&search->reader, &record, slot);
    search->is_calibrated = true;
}

static bool find_storage(struct static_search *search, struct owner *owner)
{
    if (!owner->has_sought_storage)
        owner->has_storage =
            class_storage_find(&search->reader, owner->class, owner->is_generic, &owner->storage);
    owner->has_sought_storage = true;
    return owner->has_storage;
}

/* Takes an address that was read privately, and makes sure that the pause can follow it. */
static uintptr_t readable_slot(struct static_search *search, uintptr_t slot)
{
    uintptr_t reference = 0;
    if (!slot || clr_read(search->reader.clr, slot, &reference, sizeof reference))
        return slot;
    search->list->note = STATICS_MISSING_NOTE;
    return 0;
}

static void add_hot_reloaded(struct static_search *search, const struct owner *owner,
                             uint32_t token, uintptr_t record_address,
                             const struct field_record *record)
{
    struct static_field field = {.class = owner->class, .token = token};
    if (!added_static_find(search->reader.clr, record_address, &field.slot))
        search->list->note = STATICS_MISSING_NOTE;
    else if (field_record_holds_reference(record) &&
             (field.slot = readable_slot(search, field.slot)))
        add_field(search, owner, field);
}

/* Wherever the API answers, it vouches for our own reading, or condemns it. */
static void check_slot(struct static_search *search, const struct static_field *field)
{
    uintptr_t slot = field->slot && !field->is_struct && field->api_knows
                         ? search->ask_for_slot(search->context, field->class, field->token)
                         : 0;
    if (slot && slot != field->slot) {
        search->list->is_misread = true;
        search->list->note = STATICS_MISSING_NOTE;
    }
}

static void add_static(struct static_search *search, struct owner *owner, uint32_t token)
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
        search->list->note = is_added ? added_note : STATICS_MISSING_NOTE;
    if (!has_record || !field_record_holds_reference(&record))
        return;
    struct static_field field = {.class = owner->class,
                                 .token = token,
                                 .offset = record.offset,
                                 .api_knows = search->ask_for_slot && !owner->is_generic,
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

static void add_statics_of(struct static_search *search, uintptr_t class,
                           const struct class_info *info)
{
    struct owner owner = {.search = search,
                          .class = class,
                          .field_table = info->module + search->types->tables.fields,
                          .is_generic = info->argument_count > 0};
    /* After a hot reload, only metadata that has the added fields lists them. */
    uint32_t added = row_table_first_added(search->reader.clr, owner.field_table);
    owner.first_added_row = added;
    owner.metadata =
        source_metadata(search->source, info->module, added ? TOKEN_FIELD | added : info->token);
    if (!owner.metadata) {
        search->list->note = STATICS_MISSING_NOTE;
        return;
    }
    metadata_visit_fields(owner.metadata, info->token, look_at_field, &owner);
}

static bool is_framework(const struct module *module)
{
    return strncmp(module->name, "System.", strlen("System.")) == 0 ||
           strncmp(module->name, "Microsoft.", strlen("Microsoft.")) == 0;
}

bool static_search_add(struct static_search *search, const struct module *module, uintptr_t class)
{
    const struct method_table *table = class_table_of(search->source, class);
    struct class_info info;
    if (!search->is_calibrated)
        calibrate(search);
    /* A collectible class's statics are no roots: its loader holds them. */
    if (module->is_collectible || class_element_size(table) ||
        !class_info_read(search->source, class, &info))
        return false;
    add_statics_of(search, class, &info);
    return table->parent && !info.argument_count && !is_framework(module);
}

bool static_fields_are_in(const struct thread_storage *storage, const struct static_field *fields,
                          size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (thread_storage_has_array(storage, fields[i].per_thread))
            return true;
    return false;
}
