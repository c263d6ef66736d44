#include "agent/coreclr/snapshot/loaded_types.h"

#include <string.h>

#include "agent/coreclr/host/class_check.h"
#include "agent/coreclr/host/field_record.h"
#include "agent/coreclr/host/object_layout.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/host/row_table.h"

enum {
    SEARCHED_MODULE_BYTES = 2048,
    SEARCHED_ENTRIES = 4000,
    MAX_CHAIN = 4096,
    MAX_WORDS = 1 << 24, /* in one block, or buckets in one table; no address is as low */
};

/* The generic instances and arrays that live with a module: a hash table of chains. An entry is a
 * class, with a flag in its lowest bit, and the next entry. On .NET 6 the table has the number of
 * its buckets. Later the buckets follow their own number, the next buckets while the table grows,
 * and since .NET 9 the odd word that ends a chain. */
struct instance_table {
    uintptr_t module, heap, buckets;
    uint32_t plain_length;
};

struct buckets {
    uintptr_t length, next, first;
};

static bool is_entry(uintptr_t link)
{
    return link && !(link & 1);
}

static uintptr_t word_index(uintptr_t address, uintptr_t index)
{
    return address + index * sizeof(uintptr_t);
}

static bool read_buckets(struct peeker *peeker, uintptr_t address, struct buckets *buckets)
{
    enum { LENGTH, NEXT, FIRST };
    uintptr_t words[FIRST + 1];
    if (!peek(peeker, address, words, sizeof words))
        return false;
    *buckets = (struct buckets){.length = words[LENGTH],
                                .next = words[NEXT],
                                .first = word_index(address, FIRST + (words[FIRST] & 1))};
    return buckets->length && buckets->length < MAX_WORDS;
}

static bool read_first_buckets(struct peeker *peeker, const struct instance_table *table,
                               struct buckets *buckets)
{
    if (read_buckets(peeker, table->buckets, buckets))
        return true;
    *buckets = (struct buckets){.length = table->plain_length, .first = table->buckets};
    return buckets->length < MAX_WORDS;
}

/* --- Reading the tables. The runtime only adds to them, and reads them without a lock too --- */

struct listing {
    const struct loaded_types *types;
    loaded_type_visitor *visit; /* NULL for a trial */
    void *context;
    struct peeker peeker;
    const struct module *module;
    uintptr_t flag_mask; /* of the module's definitions */
    bool is_whole;
};

/* False for a word that is no class, which shows that the table is not what we took it for. */
static bool report(struct listing *listing, uintptr_t class)
{
    if (!class || class & TYPE_DESC_TAG)
        return true;
    if (!class_shared_part(&listing->peeker, class))
        return false;
    if (listing->visit)
        listing->visit(listing->context, listing->module, class);
    return true;
}

/* Gives each word of an array to `take`, and stops at the first failure. */
static bool read_words(struct listing *listing, uintptr_t address, uintptr_t count,
                       bool (*take)(struct listing *listing, uintptr_t word))
{
    enum { BATCH = 256 };
    for (uintptr_t done = 0, words[BATCH]; done < count; done += BATCH) {
        size_t size = count - done < BATCH ? count - done : BATCH;
        if (!peek(&listing->peeker, word_index(address, done), words, size * sizeof *words))
            return false;
        for (size_t i = 0; i < size; i++)
            if (!take(listing, words[i]))
                return false;
    }
    return true;
}

static bool take_definition(struct listing *listing, uintptr_t word)
{
    return report(listing, word & ~listing->flag_mask);
}

static bool list_definitions(struct listing *listing)
{
    struct row_block block = {.next = listing->module->id + listing->types->definitions_offset};
    for (int blocks = 0; block.next; blocks++) {
        if (blocks == MAX_ROW_BLOCKS || !peek(&listing->peeker, block.next, &block, sizeof block) ||
            block.count >= MAX_WORDS)
            return false;
        if (blocks == 0)
            listing->flag_mask = block.flag_mask;
        if (!read_words(listing, block.values, block.count, take_definition))
            return false;
    }
    return true;
}

static bool take_chain(struct listing *listing, uintptr_t first)
{
    struct {
        uintptr_t class, next;
    } entry = {.next = first};
    for (int hops = 0; is_entry(entry.next); hops++) {
        if (hops == MAX_CHAIN || !peek(&listing->peeker, entry.next, &entry, sizeof entry) ||
            !report(listing, entry.class & ~(uintptr_t)1))
            return false;
    }
    return true;
}

static bool list_instances(struct listing *listing)
{
    struct peeker *peeker = &listing->peeker;
    uintptr_t address = peek_word(peeker, listing->module->id + listing->types->instances_offset);
    struct instance_table table;
    struct buckets buckets;
    if (!address)
        return true;
    if (!peek(peeker, address, &table, sizeof table) ||
        !read_first_buckets(peeker, &table, &buckets))
        return false;
    while (read_words(listing, buckets.first, buckets.length, take_chain)) {
        /* Each table is larger than the one before, so this ends. */
        uintptr_t length = buckets.length;
        if (!buckets.next)
            return true;
        if (!read_buckets(peeker, buckets.next, &buckets) || buckets.length <= length)
            break;
    }
    return false;
}

static void list_module(void *context, const struct module *module)
{
    struct listing *listing = context;
    listing->module = module;
    listing->is_whole &= listing->types->definitions_offset && list_definitions(listing);
    listing->is_whole &= listing->types->instances_offset && list_instances(listing);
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

static bool table_holds_class(struct peeker *peeker, uintptr_t table, uint32_t token,
                              uintptr_t class)
{
    return class && row_table_get(peeker, table, token) == class;
}

/* The tables of methods and the like have the same form, but their records no class first. */
static bool table_holds_empty_string(struct peeker *peeker, uintptr_t table,
                                     const struct loaded_types *types, unsigned major_version)
{
    struct field_record field;
    return peek(peeker, row_table_get(peeker, table, types->empty_string_token), &field,
                sizeof field) &&
           field.class == types->string_class && field.is_static &&
           field_record_has_token(&field, types->empty_string_token, major_version);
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
    struct buckets buckets;
    if (!peek(peeker, address, &table, sizeof table) || table.module != calibration->core_library ||
        !read_first_buckets(peeker, &table, &buckets))
        return false;
    int budget = SEARCHED_ENTRIES;
    for (uintptr_t i = 0; i < buckets.length && budget-- > 0; i++) {
        uintptr_t entry = peek_at(peeker, buckets.first, i);
        for (; is_entry(entry) && budget-- > 0; entry = peek_at(peeker, entry, 1))
            if (is_array(peeker, peek_word(peeker, entry) & ~(uintptr_t)1, object_class))
                return true;
    }
    return false;
}

static void try_instances(void *context, const struct module *module)
{
    struct listing *trial = context;
    trial->module = module;
    trial->is_whole = trial->is_whole && list_instances(trial);
}

/* A lock in the module can hold a stale copy of the table's address, as on .NET 6. In other modules
 * that word is something else. */
static bool fits_every_module(struct profiler *profiler, struct peeker *peeker, size_t offset)
{
    struct loaded_types candidate = {.instances_offset = offset};
    struct listing trial = {.types = &candidate, .peeker = *peeker, .is_whole = true};
    modules_visit(&profiler->modules, try_instances, &trial);
    return trial.is_whole;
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
    types->core_library = module;
    if (types->string_class)
        COM_CALL(modules_import(&profiler->modules, module, 0), IMPORT_FIND_FIELD, string, u"Empty",
                 NULL, 0, &types->empty_string_token);
    for (size_t offset = sizeof(uintptr_t); offset < SEARCHED_MODULE_BYTES;
         offset += sizeof(uintptr_t)) {
        if (!types->definitions_offset &&
            table_holds_class(peeker, module + offset, object, types->object_class) &&
            table_holds_class(peeker, module + offset, string, types->string_class))
            types->definitions_offset = offset;
        if (!types->fields_offset &&
            table_holds_empty_string(peeker, module + offset, types, profiler->major_version))
            types->fields_offset = offset;
        /* The stale copy comes first, and may fit while few modules are loaded: keep the last. */
        if (table_holds_arrays(&calibration, peek_word(peeker, module + offset),
                               types->object_class) &&
            fits_every_module(profiler, peeker, offset))
            types->instances_offset = offset;
    }
    peeker_close(peeker);
    types->is_calibrated = true;
}

bool loaded_types_visit(struct loaded_types *types, struct profiler *profiler,
                        loaded_type_visitor *visit, void *context)
{
    if (!types->is_calibrated)
        calibrate(types, profiler);
    struct listing listing = {.types = types, .visit = visit, .context = context, .is_whole = true};
    if (!peeker_open(&listing.peeker))
        return false;
    modules_visit(&profiler->modules, list_module, &listing);
    peeker_close(&listing.peeker);
    return listing.is_whole && types->fields_offset;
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
