#include "agent/coreclr/host/type_names.h"

#include <stdio.h>
#include <string.h>

#include "agent/coreclr/host/continuations.h"
#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/host/type_digest.h"
#include "clr/signature.h"
#include "clr/types.h"

/* Deeper type arguments and enclosing types show as "...", and the name then ends in a digest. */
enum { MAX_DEPTH = 40 };
enum { TYPE_VISIBILITY_MASK = 7, TYPE_FIRST_NESTED_VISIBILITY = 2 };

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

/* Replaces the "`N" that ends the name with the next N type arguments. */
static void spell_arguments(struct speller *speller, size_t name_start,
                            const struct class_info *class, uint32_t *used, bool is_innermost)
{
    struct text *name = speller->name;
    const char *tick = strrchr(name->chars + name_start, '`');
    uint64_t count = tick ? agent_parse_number(tick + 1) : 0;
    if (is_innermost || count > class->argument_count - *used)
        count = class->argument_count - *used;
    if (!count)
        return;
    if (tick && tick[1 + strspn(tick + 1, "0123456789")] == '\0')
        text_cut(name, (size_t)(tick - name->chars));
    for (uint64_t i = 0; i < count; i++) {
        text_add(name, i ? ", " : "<");
        spell_class(speller, class->arguments[(*used)++]);
    }
    text_add(name, ">");
}

/* Returns the enclosing type's token, or 0. */
static uint32_t enclosing_type(struct com_object *import, uint32_t token)
{
    uint32_t flags = 0, enclosing = 0;
    COM_CALL(import, IMPORT_GET_TYPE_DEF_PROPS, token, NULL, 0, NULL, &flags, NULL);
    if ((flags & TYPE_VISIBILITY_MASK) >= TYPE_FIRST_NESTED_VISIBILITY)
        COM_CALL(import, IMPORT_GET_NESTED_CLASS_PROPS, token, &enclosing);
    return enclosing;
}

static void add_simple_name(struct com_object *import, uint32_t token, struct text *name)
{
    uint16_t units[MAX_NAME_UNITS];
    uint32_t length = 0;
    if (COM_CALL(import, IMPORT_GET_TYPE_DEF_PROPS, token, units, MAX_NAME_UNITS, &length, NULL,
                 NULL) >= 0)
        text_add_utf16(name, units, MAX_NAME_UNITS);
    else
        text_add(name, "<unknown>");
}

static void spell_definition(struct speller *speller, const struct class_info *class)
{
    struct com_object *import =
        modules_import(&speller->profiler->modules, class->module, class->token);
    if (!import) {
        text_add(speller->name, "<unknown>");
        return;
    }
    uint32_t nest[MAX_DEPTH], used = 0;
    size_t count = 0;
    uint32_t token = class->token;
    for (; token && count < MAX_DEPTH; token = enclosing_type(import, token))
        nest[count++] = token;
    speller->is_cut |= token || class->argument_count == MAX_TYPE_ARGUMENTS;
    text_add(speller->name, token ? "...+" : "");
    while (count-- > 0) {
        size_t start = speller->name->size;
        add_simple_name(import, nest[count], speller->name);
        spell_arguments(speller, start, class, &used, count == 0);
        text_add(speller->name, count ? "+" : "");
    }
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
    struct speller speller = {.profiler = profiler, .name = name};
    const struct class_info class = {.module = module, .token = token};
    spell_definition(&speller, &class);
}

void type_add_reference_name(struct profiler *profiler, uintptr_t module, uint32_t token,
                             struct text *name)
{
    struct com_object *import = modules_import(&profiler->modules, module, token);
    uint32_t nest[MAX_DEPTH], length = 0;
    size_t count = 0;
    /* The scope of a nested type's reference is the reference to its enclosing type. */
    while (import && TOKEN_KIND(token) == TOKEN_TYPE_REFERENCE && count < MAX_DEPTH) {
        nest[count++] = token;
        token = 0;
        COM_CALL(import, IMPORT_GET_TYPE_REF_PROPS, nest[count - 1], &token, NULL, 0, NULL);
    }
    while (count-- > 0) {
        uint16_t units[MAX_NAME_UNITS];
        if (COM_CALL(import, IMPORT_GET_TYPE_REF_PROPS, nest[count], &token, units, MAX_NAME_UNITS,
                     &length) >= 0)
            text_add_utf16(name, units, MAX_NAME_UNITS);
        text_add(name, count ? "+" : "");
    }
}

bool method_add_name(struct profiler *profiler, uintptr_t function, struct text *name)
{
    return method_add_name_in(profiler, function, 0, name);
}

bool method_add_name_in(struct profiler *profiler, uintptr_t function, uintptr_t shared_class,
                        struct text *name)
{
    uintptr_t class = 0, module = 0;
    uint32_t token = 0, type_token = 0, length = 0;
    uint16_t units[MAX_NAME_UNITS];
    if (COM_CALL(profiler->info, INFO_GET_FUNCTION_INFO, function, &class, &module, &token) < 0 ||
        !TOKEN_ROW(token))
        return false;
    struct com_object *import = modules_import(&profiler->modules, module, token);
    if (!import || COM_CALL(import, IMPORT_GET_METHOD_PROPS, token, &type_token, units,
                            MAX_NAME_UNITS, &length) < 0)
        return false;
    if (class || shared_class)
        type_add_name(profiler, class ? class : shared_class, name);
    else
        type_add_definition_name(profiler, module, type_token, name);
    text_add(name, ".");
    text_add_utf16(name, units, MAX_NAME_UNITS);
    return true;
}
