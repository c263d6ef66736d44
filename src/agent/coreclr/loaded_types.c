#include "agent/coreclr/loaded_types.h"

#include <string.h>

#include "agent/coreclr/object_layout.h"
#include "agent/coreclr/profiler.h"
#include "agent/peek.h"

enum {
    SEARCHED_MODULE_BYTES = 2048,
    SEARCHED_ENTRIES = 4000,
    MAX_CHAIN = 4096,
    /* Set in a type's id when it is a pointer or the like, which has no MethodTable. */
    TYPE_DESC_TAG = 2,
};

/* The classes that a module defines, by row number, in a chain of blocks. */
struct definition_block {
    uintptr_t next, classes;
    uint32_t count;
    uintptr_t flag_mask;
};

/* The generic instances and arrays that live with a module: a hash table of chains. Its buckets
 * follow a length, the next buckets while it grows, and since .NET 9 the odd word that ends a
 * chain. An entry is a class, with a flag in its lowest bit, and the next entry. */
struct instance_table {
    uintptr_t module, heap, buckets;
};
enum { BUCKETS_LENGTH, BUCKETS_NEXT, BUCKETS_FIRST };

static bool is_entry(uintptr_t link)
{
    return link && !(link & 1);
}

static uintptr_t word_index(uintptr_t address, uintptr_t index)
{
    return address + index * sizeof(uintptr_t);
}

/* --- Finding the tables --- */

struct calibration {
    struct peeker peeker;
    uintptr_t core_library;
};

static void find_core_library(void *context, const struct module *module)
{
    struct calibration *calibration = context;
    if (!calibration->core_library && strcmp(module->name, "System.Private.CoreLib.dll") == 0)
        calibration->core_library = module->id;
}

/* Only for classes that are loaded before any managed code runs. */
static uintptr_t find_basic_class(struct profiler *profiler, uintptr_t module, const uint16_t *name,
                                  uint32_t *token)
{
    struct com_object *import = modules_import(&profiler->modules, module, 0);
    uintptr_t class = 0;
    if (import && COM_CALL(import, IMPORT_FIND_TYPE_DEF_BY_NAME, name, 0, token) >= 0)
        COM_CALL(profiler->info, INFO_GET_CLASS_FROM_TOKEN_AND_TYPE_ARGS, module, *token, 0, NULL,
                 &class);
    return class;
}

static bool block_holds(struct peeker *peeker, uintptr_t address, uint32_t token, uintptr_t class)
{
    struct definition_block block;
    uint32_t row = token & 0xffffff;
    return class && peek(peeker, address, &block, sizeof block) && row < block.count &&
           block.flag_mask < 8 &&
           (peek_word(peeker, word_index(block.classes, row)) & ~block.flag_mask) == class;
}

static bool is_array(struct peeker *peeker, uintptr_t class, uintptr_t object_class)
{
    struct method_table array, parent;
    return peek(peeker, class, &array, sizeof array) && class_element_size(&array) &&
           array.base_size == MIN_OBJECT_SIZE &&
           peek(peeker, (uintptr_t)array.parent, &parent, sizeof parent) &&
           (uintptr_t)parent.parent == object_class;
}

static bool table_holds_arrays(struct calibration *calibration, uintptr_t address,
                               uintptr_t object_class)
{
    struct peeker *peeker = &calibration->peeker;
    struct instance_table table;
    if (!peek(peeker, address, &table, sizeof table) || table.module != calibration->core_library)
        return false;
    uintptr_t length = peek_word(peeker, word_index(table.buckets, BUCKETS_LENGTH));
    int budget = SEARCHED_ENTRIES;
    for (uintptr_t i = 0; i < length && budget-- > 0; i++) {
        uintptr_t entry = peek_word(peeker, word_index(table.buckets, BUCKETS_FIRST + i));
        for (; is_entry(entry) && budget-- > 0; entry = peek_word(peeker, word_index(entry, 1)))
            if (is_array(peeker, peek_word(peeker, entry) & ~(uintptr_t)1, object_class))
                return true;
    }
    return false;
}

static void calibrate(struct loaded_types *types, struct profiler *profiler)
{
    struct calibration calibration = {0};
    modules_visit(&profiler->modules, find_core_library, &calibration);
    uintptr_t module = calibration.core_library;
    if (!module || !peeker_open(&calibration.peeker))
        return;
    struct peeker *peeker = &calibration.peeker;
    uint32_t object = 0, string = 0, value_type = 0;
    types->object_class = find_basic_class(profiler, module, u"System.Object", &object);
    types->string_class = find_basic_class(profiler, module, u"System.String", &string);
    types->value_type_class = find_basic_class(profiler, module, u"System.ValueType", &value_type);
    for (size_t offset = sizeof(uintptr_t); offset < SEARCHED_MODULE_BYTES;
         offset += sizeof(uintptr_t)) {
        if (!types->definitions_offset &&
            block_holds(peeker, module + offset, object, types->object_class) &&
            block_holds(peeker, module + offset, string, types->string_class))
            types->definitions_offset = offset;
        if (!types->instances_offset &&
            table_holds_arrays(&calibration, peek_word(peeker, module + offset),
                               types->object_class))
            types->instances_offset = offset;
    }
    peeker_close(peeker);
    types->is_calibrated = true;
}

/* --- Reading them. The runtime only adds to them, and lets its own threads read without a lock ---
 */

struct listing {
    const struct loaded_types *types;
    loaded_type_visitor *visit;
    void *context;
};

static void report(const struct listing *listing, const struct module *module, uintptr_t class)
{
    if (class && !(class & TYPE_DESC_TAG))
        listing->visit(listing->context, module, class);
}

static void list_definitions(const struct listing *listing, const struct module *module)
{
    const struct definition_block *block =
        pointer_to(module->id + listing->types->definitions_offset);
    for (uintptr_t mask = block->flag_mask; block; block = pointer_to(block->next))
        for (uint32_t row = 0; row < block->count; row++)
            report(listing, module, word_at(word_index(block->classes, row)) & ~mask);
}

static void list_instances(const struct listing *listing, const struct module *module)
{
    const struct instance_table *table =
        pointer_to(word_at(module->id + listing->types->instances_offset));
    for (uintptr_t buckets = table ? table->buckets : 0; buckets;
         buckets = word_at(word_index(buckets, BUCKETS_NEXT))) {
        uintptr_t first = BUCKETS_FIRST + (word_at(word_index(buckets, BUCKETS_FIRST)) & 1);
        for (uintptr_t i = 0; i < word_at(word_index(buckets, BUCKETS_LENGTH)); i++) {
            uintptr_t entry = word_at(word_index(buckets, first + i));
            for (int hops = 0; is_entry(entry) && hops < MAX_CHAIN; hops++) {
                report(listing, module, word_at(entry) & ~(uintptr_t)1);
                entry = word_at(word_index(entry, 1));
            }
        }
    }
}

static void list_module(void *context, const struct module *module)
{
    const struct listing *listing = context;
    if (listing->types->definitions_offset)
        list_definitions(listing, module);
    if (listing->types->instances_offset)
        list_instances(listing, module);
}

bool loaded_types_visit(struct loaded_types *types, struct profiler *profiler,
                        loaded_type_visitor *visit, void *context)
{
    if (!types->is_calibrated)
        calibrate(types, profiler);
    struct listing listing = {.types = types, .visit = visit, .context = context};
    modules_visit(&profiler->modules, list_module, &listing);
    return types->definitions_offset && types->instances_offset;
}

bool class_is_value_type(const struct loaded_types *types, uintptr_t class)
{
    if (!class || (class & TYPE_DESC_TAG))
        return false;
    /* An enum is one step further from System.ValueType. */
    const struct method_table *parent = ((const struct method_table *)pointer_to(class))->parent;
    return parent && ((uintptr_t)parent == types->value_type_class ||
                      (uintptr_t)parent->parent == types->value_type_class);
}
