#include "agent/coreclr/types/type_names.h"

#include <stdio.h>

#include "agent/coreclr/types/continuations.h"
#include "agent/coreclr/types/type_digest.h"
#include "clr/names.h"
#include "clr/types.h"

/* Deeper type arguments show as "...", and the name then ends in a digest. */
enum { MAX_DEPTH = 40 };

struct speller {
    struct type_source *source;
    struct text *name;
    struct class_description *description; /* or NULL */
    int depth;
    bool is_cut; /* something was left out */
};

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
    const struct module *module = description ? source_module(speller->source, id) : NULL;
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
    const struct metadata *metadata = source_metadata(speller->source, class->module, class->token);
    struct instance instance = {.speller = speller, .class = class};
    const struct type_arguments arguments = {
        .count = class->argument_count, .add_name = spell_argument, .context = &instance};
    bool is_whole = names_add_type(metadata, class->token, &arguments, speller->name);
    speller->is_cut |= !is_whole || (metadata && class->argument_count == MAX_TYPE_ARGUMENTS);
}

/* For a type that has no token. */
static void spell_without_metadata(struct speller *speller, uintptr_t class)
{
    uintptr_t target = 0, parent = continuation_parent(speller->source, class);
    uint8_t element = type_read_composite(speller->source, class, &target);
    if (parent) {
        spell_class(speller, parent);
        continuation_add_suffix(speller->source, class, speller->name);
        if (speller->description && continuation_is_collectible(speller->source, class))
            speller->description->owner = ANY_OWNER;
    } else if (element == ELEMENT_POINTER) {
        spell_class(speller, target);
        text_add(speller->name, "*");
    } else {
        text_add(speller->name, element == ELEMENT_FUNCTION_POINTER ? "FNPTR" : "<unknown>");
    }
}

bool array_has_bounds(struct type_source *source, uintptr_t class)
{
    /* It has room for them. Every walk checks this size against the API. */
    return clr_knows(source->layout, PART_OBJECTS) &&
           class_table_of(source, class)->base_size > MIN_OBJECT_SIZE;
}

static void spell_array(struct speller *speller, uintptr_t class, uintptr_t element, uint32_t rank)
{
    spell_class(speller, element);
    text_add(speller->name, "[");
    text_add(speller->name, rank == 1 && array_has_bounds(speller->source, class) ? "*" : "");
    for (uint32_t dimension = 1; dimension < rank; dimension++)
        text_add(speller->name, ",");
    text_add(speller->name, "]");
}

static void spell_class(struct speller *speller, uintptr_t class)
{
    struct class_info info;
    uintptr_t element = 0;
    /* A name can double in length with each level, so stop once it is cut off anyway. */
    if (!class || speller->depth >= MAX_DEPTH || text_is_full(speller->name)) {
        text_add(speller->name, "...");
        speller->is_cut |= class != 0;
        if (speller->description)
            speller->description->owner = ANY_OWNER;
        return;
    }
    speller->depth++;
    uint32_t rank = class_read_array(speller->source, class, &element);
    if (rank) {
        spell_array(speller, class, element, rank);
    } else if (class_info_read(speller->source, class, &info)) {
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
        digest_end_name(speller->name, class, type_describe_for_digest, speller->source);
}

void type_describe(struct type_source *source, uintptr_t class,
                   struct class_description *description)
{
    struct speller speller = {
        .source = source, .name = &description->name, .description = description};
    spell_distinctly(&speller, class);
}

void type_add_name(struct type_source *source, uintptr_t class, struct text *name)
{
    struct speller speller = {.source = source, .name = name};
    spell_distinctly(&speller, class);
}

void type_add_definition_name(struct type_source *source, uintptr_t module, uint32_t token,
                              struct text *name)
{
    names_add_type(source_metadata(source, module, token), token, NULL, name);
}

bool type_add_method_name(struct type_source *source, uintptr_t class, uintptr_t module,
                          uint32_t token, struct text *name)
{
    const struct metadata *metadata =
        TOKEN_ROW(token) ? source_metadata(source, module, token) : NULL;
    struct metadata_item method;
    if (!metadata_read(metadata, token, &method, NULL))
        return false;
    if (class)
        type_add_name(source, class, name);
    else
        names_add_type(metadata, method.owner, NULL, name);
    text_add(name, ".");
    return metadata_read(metadata, token, &method, name);
}
