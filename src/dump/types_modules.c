#include "dump/types_modules.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clr/class_records.h"
#include "clr/image.h"
#include "dump/runtime.h"

struct entry {
    struct module module;
    struct module_record record;
    bool has_sought_metadata, has_metadata, is_noted;
    struct image_metadata metadata;
    uint8_t *emitted; /* or NULL */
};

/* --- Metadata --- */

static bool read_unknown(const struct metadata *metadata, uint32_t token,
                         struct metadata_item *item, struct text *name)
{
    (void)metadata, (void)item;
    /* The first type has no objects, and a search by name ends where one is missing. */
    if (TOKEN_KIND(token) != TOKEN_TYPE_DEFINITION || TOKEN_ROW(token) == 1)
        return false;
    char chars[32];
    snprintf(chars, sizeof chars, "<unknown type 0x%x>", token);
    if (name)
        text_add(name, chars);
    return true;
}

static void visit_no_fields(const struct metadata *metadata, uint32_t type, field_visitor *visit,
                            void *context)
{
    (void)metadata, (void)type, (void)visit, (void)context;
}

static bool has_no_attribute(const struct metadata *metadata, uint32_t token, const char *attribute)
{
    (void)metadata, (void)token, (void)attribute;
    return false;
}

static const struct metadata stand_in = {
    .read = read_unknown, .visit_fields = visit_no_fields, .has_attribute = has_no_attribute};

/* A process that runs again frees it with the next class that it emits, so it is copied. */
static const uint8_t *copy_emitted(struct dump_modules *modules, struct entry *entry,
                                   uint32_t *size)
{
    enum { MOST_EMITTED_BYTES = 64 << 20 };
    const uint8_t *bytes =
        module_find_emitted_metadata(modules->reader.clr, entry->module.id, size);
    if (!bytes || *size > MOST_EMITTED_BYTES - modules->emitted_size ||
        !(entry->emitted = malloc(*size)))
        return NULL;
    modules->emitted_size += *size;
    return memcpy(entry->emitted, bytes, *size);
}

static bool open_metadata(struct dump_modules *modules, struct entry *entry)
{
    const struct clr *clr = modules->reader.clr;
    const struct module_image *images = entry->record.images;
    const uint8_t *bytes = NULL;
    uint32_t size = 0;
    if (entry->record.is_dynamic)
        bytes = copy_emitted(modules, entry, &size);
    for (size_t i = 0; !bytes && i < sizeof entry->record.images / sizeof *images; i++)
        if (images[i].start)
            bytes = image_find_metadata(clr, images[i].start, images[i].is_flat, &size);
    return bytes && image_metadata_open_any(&entry->metadata, bytes, size);
}

static bool has_metadata(struct dump_modules *modules, struct entry *entry)
{
    if (!entry->has_sought_metadata)
        entry->has_metadata = open_metadata(modules, entry);
    entry->has_sought_metadata = true;
    return entry->has_metadata;
}

/* --- The set --- */

/* As the agent names one that has no file of its own. */
static void name_by_assembly(struct dump_modules *modules, struct entry *entry, struct text *name)
{
    if (has_metadata(modules, entry)) {
        text_cut(name, 0);
        image_metadata_add_assembly_name(&entry->metadata, name);
        text_add(name, entry->module.is_dynamic ? "" : ".dll");
    } else if (!name->size) {
        snprintf(name->chars, name->capacity, "<unknown module 0x%llx>",
                 (unsigned long long)entry->module.id);
    }
}

static bool number_copy(struct dump_modules *modules, struct module *module)
{
    struct error ignored;
    int64_t *count =
        map_insert(&modules->name_counts, module->name, strlen(module->name), &ignored);
    if (!count)
        return false;
    module->copy = (uint32_t)*count;
    *count += !module->is_collectible;
    return true;
}

static bool describe(struct dump_modules *modules, uintptr_t id, struct entry *entry)
{
    struct module *module = &entry->module;
    struct text name = text_begin(module->name, sizeof module->name);
    bool has_folder;
    if (!module_record_read(&modules->reader, id, &entry->record, &name, &has_folder))
        return false;
    module->id = id;
    module->is_collectible = entry->record.is_collectible;
    module->is_dynamic = entry->record.is_dynamic;
    module->image = entry->record.images[0].start;
    module->is_flat = entry->record.images[0].is_flat;
    if (!has_folder)
        name_by_assembly(modules, entry, &name);
    return number_copy(modules, module);
}

static void free_entry(struct entry *entry)
{
    if (entry)
        free(entry->emitted);
    free(entry);
}

static struct entry *entry_at(const struct dump_modules *modules, size_t index)
{
    return (struct entry *)(uintptr_t)modules->by_id.entries[index].value;
}

static struct entry *find_or_add(struct dump_modules *modules, uintptr_t id)
{
    int64_t *known = map_find(&modules->by_id, &id, sizeof id);
    if (known)
        return (struct entry *)(uintptr_t)*known;
    if (!modules->is_open || modules->by_id.count == MAX_MODULES)
        return NULL;
    struct error ignored;
    struct entry *entry = calloc(1, sizeof *entry);
    if (!entry || !describe(modules, id, entry) ||
        !(known = map_insert(&modules->by_id, &id, sizeof id, &ignored))) {
        free_entry(entry);
        return NULL;
    }
    *known = (int64_t)(uintptr_t)entry;
    return entry;
}

static void add_listed(void *context, uintptr_t id)
{
    struct dump_modules *modules = context;
    modules->is_whole &= find_or_add(modules, id) != NULL;
}

void dump_modules_open(struct dump_modules *modules, const struct dump_runtime *runtime)
{
    modules->is_whole = modules->is_open =
        module_reader_open(&modules->reader, runtime->clr, runtime->data.start, runtime->data.size);
    if (modules->is_open &&
        !module_reader_visit(&modules->reader, MAX_MODULES, add_listed, modules))
        modules->is_whole = false;
}

/* Its name is in its metadata, which it may have lacked when it was listed. */
static void renew_emitted(struct dump_modules *modules, struct entry *entry)
{
    free(entry->emitted);
    entry->emitted = NULL;
    entry->has_sought_metadata = false;
    if (has_metadata(modules, entry)) {
        struct text name = text_begin(entry->module.name, sizeof entry->module.name);
        name_by_assembly(modules, entry, &name);
    }
}

void dump_modules_refresh(struct dump_modules *modules)
{
    if (modules->is_open &&
        !module_reader_visit(&modules->reader, MAX_MODULES, add_listed, modules))
        modules->is_whole = false;
    modules->emitted_size = 0;
    map_free(&modules->name_counts);
    for (size_t i = 0; i < modules->by_id.count; i++) {
        struct entry *entry = entry_at(modules, i);
        if (entry->module.is_dynamic)
            renew_emitted(modules, entry);
        modules->is_whole &= number_copy(modules, &entry->module);
    }
}

struct comparison {
    const struct clr *clr;
    const struct entry *entry;
    bool lacks_class;
};

/* The first type stands for the module itself, and needs no name. */
static void compare_class(void *context, uintptr_t class)
{
    struct comparison *comparison = context;
    const struct entry *entry = comparison->entry;
    uintptr_t module;
    uint32_t token;
    if (clr_class_read_definition(comparison->clr, class, &module, &token) && TOKEN_ROW(token) > 1)
        comparison->lacks_class |=
            !entry->has_metadata || !tables_have(&entry->metadata.tables, token);
}

bool dump_modules_are_emitting(const struct dump_modules *modules)
{
    struct comparison comparison = {.clr = modules->reader.clr};
    for (size_t i = 0; i < modules->by_id.count && !comparison.lacks_class; i++) {
        const struct entry *entry = comparison.entry = entry_at(modules, i);
        if (entry->module.is_dynamic)
            type_tables_visit_definitions(comparison.clr,
                                          entry->module.id + modules->reader.definitions_offset,
                                          compare_class, &comparison);
    }
    return comparison.lacks_class;
}

bool dump_modules_have_collectible(const struct dump_modules *modules)
{
    for (size_t i = 0; i < modules->by_id.count; i++)
        if (entry_at(modules, i)->module.is_collectible)
            return true;
    return false;
}

void dump_modules_close(struct dump_modules *modules)
{
    for (size_t i = 0; i < modules->by_id.count; i++)
        free_entry(entry_at(modules, i));
    map_free(&modules->by_id);
    map_free(&modules->name_counts);
}

const struct module *dump_modules_get(struct dump_modules *modules, uintptr_t id)
{
    const struct entry *entry = find_or_add(modules, id);
    return entry ? &entry->module : NULL;
}

const struct metadata *dump_modules_metadata(struct dump_modules *modules, uintptr_t id,
                                             uint32_t token)
{
    struct entry *entry = find_or_add(modules, id);
    if (!entry)
        return NULL;
    if (!has_metadata(modules, entry)) {
        if (!entry->is_noted && !modules->lacking_count++)
            modules->first_lacking = entry->module.name;
        entry->is_noted = true;
        return &stand_in;
    }
    if (!TOKEN_ROW(token) || tables_have(&entry->metadata.tables, token))
        return &entry->metadata.metadata;
    modules->has_met_edit |= !entry->module.is_dynamic;
    return TOKEN_KIND(token) == TOKEN_TYPE_DEFINITION ? &stand_in : &entry->metadata.metadata;
}

void dump_modules_visit(struct dump_modules *modules, module_visitor *visit, void *context)
{
    for (size_t i = 0; i < modules->by_id.count; i++)
        visit(context, &entry_at(modules, i)->module);
}
