#include "agent/coreclr/host/type_names.h"

#include <stdio.h>

#include "agent/coreclr/host/continuations.h"
#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/host/type_digest.h"
#include "clr/names.h"
#include "clr/types.h"

/* Deeper type arguments show as "...", and the name then ends in a digest. */
enum { MAX_DEPTH = 40 };

struct speller {
    struct profiler *profiler;
    struct text *name;
    struct class_description *description; /* or NULL */
    int depth;
    bool is_cut; /* something was left out */
};

bool class_info_read(struct profiler *profiler, uintptr_t class, struct class_info *info)
{
    info->module = info->parent = 0;
    info->token = info->argument_count = 0;
    hresult result =
        COM_CALL(profiler->info, INFO_GET_CLASS_ID_INFO2, class, &info->module, &info->token,
                 &info->parent, MAX_TYPE_ARGUMENTS, &info->argument_count, info->arguments);
    if (info->argument_count > MAX_TYPE_ARGUMENTS)
        info->argument_count = MAX_TYPE_ARGUMENTS;
    return result >= 0 && info->module;
}

/* The runtime does not name a module's load context, so say what tells its copies apart. */
static void label_context(const struct module *module, char *label, size_t capacity)
{
    label[0] = '\0';
    if (module->is_collectible)
        snprintf(label, capacity, "collectible 0x%llx", (unsigned long long)module->id);
    else if (module->copy)
        snprintf(label, capacity, "copy %u", module->copy + 1);
}

/* The first module is the class's own; the others are those of its type arguments. */
static void note_module(struct speller *speller, uintptr_t id)
{
    struct class_description *description = speller->description;
    const struct module *module = description ? modules_get(&speller->profiler->modules, id) : NULL;
    if (!module)
        return;
    char label[48];
    label_context(module, label, sizeof label);
    if (!description->load_context.size)
        text_add(&description->load_context, label);
    if (module->is_collectible)
        description->owner = description->owner && description->owner != id ? ANY_OWNER : id;
    if (!description->module.size)
        text_add(&description->module, module->name);
    else
        description->variant =
            text_hash(text_hash(description->variant + 1, module->name), label) & INT32_MAX;
}

static void spell_class(struct speller *speller, uintptr_t class);

struct instance {
    struct speller *speller;
    const struct class_info *class;
};

static void spell_argument(void *context, uint32_t index)
{
    const struct instance *instance = context;
    spell_class(instance->speller, instance->class->arguments[index]);
}

static void spell_definition(struct speller *speller, const struct class_info *class)
{
    const struct metadata *metadata =
        modules_metadata(&speller->profiler->modules, class->module, class->token);
    struct instance instance = {.speller = speller, .class = class};
    const struct type_arguments arguments = {
        .count = class->argument_count, .add_name = spell_argument, .context = &instance};
    bool is_whole = names_add_type(metadata, class->token, &arguments, speller->name);
    speller->is_cut |= !is_whole || (metadata && class->argument_count == MAX_TYPE_ARGUMENTS);
}

uint8_t type_read_composite(struct profiler *profiler, uintptr_t type, uintptr_t *target)
{
    if (!(type & TYPE_DESC_TAG))
        return 0;
    struct own_memory memory;
    own_memory_open(&memory, &profiler->layout);
    uint8_t element = clr_type_read_composite(&memory.clr, type, target);
    own_memory_close(&memory);
    return element;
}

/* For a type about which the API tells nothing. */
static void spell_without_metadata(struct speller *speller, uintptr_t class)
{
    uintptr_t target = 0, parent = continuation_parent(speller->profiler, class);
    uint8_t element = type_read_composite(speller->profiler, class, &target);
    if (parent) {
        spell_class(speller, parent);
        continuation_add_suffix(class, speller->name);
        if (speller->description && continuation_is_collectible(class))
            speller->description->owner = ANY_OWNER;
    } else if (element == ELEMENT_POINTER) {
        spell_class(speller, target);
        text_add(speller->name, "*");
    } else {
        text_add(speller->name, element == ELEMENT_FUNCTION_POINTER ? "FNPTR" : "<unknown>");
    }
}

bool array_has_bounds(const struct profiler *profiler, uintptr_t class)
{
    /* It has room for them. Every walk checks this size against the API. */
    return clr_knows(&profiler->layout, PART_OBJECTS) &&
           class_at(class)->base_size > MIN_OBJECT_SIZE;
}

static void spell_array(struct speller *speller, uintptr_t class, uintptr_t element, uint32_t rank)
{
    spell_class(speller, element);
    text_add(speller->name, "[");
    text_add(speller->name, rank == 1 && array_has_bounds(speller->profiler, class) ? "*" : "");
    for (uint32_t dimension = 1; dimension < rank; dimension++)
        text_add(speller->name, ",");
    text_add(speller->name, "]");
}

static void spell_class(struct speller *speller, uintptr_t class)
{
    struct class_info info;
    uintptr_t element = 0;
    uint32_t element_type = 0, rank = 0;
    /* A name can double in length with each level, so stop once it is cut off anyway. */
    if (!class || speller->depth >= MAX_DEPTH || text_is_full(speller->name)) {
        text_add(speller->name, "...");
        speller->is_cut |= class != 0;
        if (speller->description)
            speller->description->owner = ANY_OWNER;
        return;
    }
    speller->depth++;
    if (COM_CALL(speller->profiler->info, INFO_IS_ARRAY_CLASS, class, &element_type, &element,
                 &rank) == COM_OK) {
        spell_array(speller, class, element, rank);
    } else if (class_info_read(speller->profiler, class, &info)) {
        note_module(speller, info.module);
        spell_definition(speller, &info);
    } else {
        spell_without_metadata(speller, class);
    }
    speller->depth--;
}

static void spell_distinctly(struct speller *speller, uintptr_t class)
{
    spell_class(speller, class);
    if (speller->is_cut || text_is_full(speller->name))
        digest_end_name(speller->name, class, type_describe_for_digest, speller->profiler);
}

void type_describe(struct profiler *profiler, uintptr_t class,
                   struct class_description *description)
{
    struct speller speller = {
        .profiler = profiler, .name = &description->name, .description = description};
    spell_distinctly(&speller, class);
}

void type_add_name(struct profiler *profiler, uintptr_t class, struct text *name)
{
    struct speller speller = {.profiler = profiler, .name = name};
    spell_distinctly(&speller, class);
}

void type_add_definition_name(struct profiler *profiler, uintptr_t module, uint32_t token,
                              struct text *name)
{
    names_add_type(modules_metadata(&profiler->modules, module, token), token, NULL, name);
}

bool method_add_name(struct profiler *profiler, uintptr_t function, struct text *name)
{
    return method_add_name_in(profiler, function, 0, name);
}

bool method_add_name_in(struct profiler *profiler, uintptr_t function, uintptr_t shared_class,
                        struct text *name)
{
    uintptr_t class = 0, module = 0;
    uint32_t token = 0;
    if (COM_CALL(profiler->info, INFO_GET_FUNCTION_INFO, function, &class, &module, &token) < 0 ||
        !TOKEN_ROW(token))
        return false;
    const struct metadata *metadata = modules_metadata(&profiler->modules, module, token);
    struct metadata_item method;
    if (!metadata_read(metadata, token, &method, NULL))
        return false;
    if (class || shared_class)
        type_add_name(profiler, class ? class : shared_class, name);
    else
        names_add_type(metadata, method.owner, NULL, name);
    text_add(name, ".");
    return metadata_read(metadata, token, &method, name);
}
