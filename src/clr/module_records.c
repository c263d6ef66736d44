#include "clr/module_records.h"

#include "clr/class_records.h"
#include "clr/image.h"
#include "clr/object.h"
#include "clr/types.h"

/* The locks in these records have another size on each platform, so what follows one is searched
 * for where no descriptor tells. */
enum { SEARCHED_MODULE_BYTES = 2048, SEARCHED_DOMAIN_BYTES = 4096 };

/* --- The core library --- */

static bool is_string_class(const struct clr *clr, uintptr_t class)
{
    struct method_table table;
    return may_be_address(class) && clr_read(clr, class, &table, sizeof table) &&
           class_is_string(&table) && clr_class_shared_part(clr, class);
}

static uintptr_t find_string_class(const struct module_reader *reader)
{
    uintptr_t class = clr_member(reader->clr, 0, CLR_STRING_CLASS);
    for (size_t i = 0; !is_string_class(reader->clr, class); i++) {
        if (i == reader->variable_count)
            return 0;
        class = clr_element(reader->clr, reader->variables, i);
    }
    return class;
}

static bool find_landmarks(const struct clr *clr, uintptr_t string, struct clr_landmarks *marks)
{
    struct class_fields fields;
    struct field_record empty;
    marks->string_class = string;
    marks->object_class = clr_member(clr, string, CLR_CLASS_PARENT);
    /* String.Empty is its only static. */
    if (clr_class_find_fields(clr, string, &fields))
        marks->empty_string_token =
            clr_class_read_field(clr, &fields, fields.instance_count, &empty);
    return clr_class_read_definition(clr, marks->object_class, &marks->core_library,
                                     &marks->object_token) &&
           clr_class_read_definition(clr, string, &marks->core_library, &marks->string_token);
}

/* 0 unless it points back. */
static uintptr_t assembly_at(const struct clr *clr, uintptr_t module, size_t offset)
{
    uintptr_t assembly = clr_word(clr, module + offset);
    return module && clr_member(clr, assembly, CLR_ASSEMBLY_MODULE) == module ? assembly : 0;
}

static bool find_core_assembly(struct module_reader *reader)
{
    const struct clr *clr = reader->clr;
    struct clr_offsets offsets = clr_candidates(clr, CLR_MODULE_ASSEMBLY, SEARCHED_MODULE_BYTES);
    for (size_t offset = offsets.first; offset < offsets.end; offset += sizeof(uintptr_t)) {
        reader->assembly_offset = offset;
        reader->core_assembly = assembly_at(clr, reader->landmarks.core_library, offset);
        if (reader->core_assembly)
            return true;
    }
    return false;
}

/* System.ValueType is the parent of any struct but an enum. */
static uintptr_t find_value_type_class(const struct module_reader *reader)
{
    enum { SEARCHED_ROWS = 4096 };
    const struct clr *clr = reader->clr;
    uintptr_t table = reader->landmarks.core_library + reader->definitions_offset;
    for (uint32_t row = 1; row < SEARCHED_ROWS; row++) {
        uintptr_t class = row_table_get(clr, table, row);
        uintptr_t parent = clr_member(clr, class, CLR_CLASS_PARENT);
        if (clr_class_is_struct(clr, class) &&
            clr_member(clr, parent, CLR_CLASS_PARENT) == reader->landmarks.object_class)
            return parent;
    }
    return 0;
}

bool module_reader_open(struct module_reader *reader, const struct clr *clr, uintptr_t variables,
                        size_t size)
{
    enum { MOST_VARIABLES = 1 << 19 };
    size_t count = size / sizeof(uintptr_t);
    *reader =
        (struct module_reader){.clr = clr,
                               .variables = variables - variables % sizeof(uintptr_t),
                               .variable_count = count < MOST_VARIABLES ? count : MOST_VARIABLES};
    if (!clr_knows(clr->layout, PART_NAMES) || !clr_knows(clr->layout, PART_TYPES))
        return false;
    uintptr_t string = find_string_class(reader);
    if (!string || !find_landmarks(clr, string, &reader->landmarks) || !find_core_assembly(reader))
        return false;
    reader->lasting_loader = clr_member(clr, reader->core_assembly, CLR_ASSEMBLY_LOADER);
    reader->definitions_offset = type_tables_find_definitions(clr, &reader->landmarks);
    reader->value_type_class = reader->definitions_offset ? find_value_type_class(reader) : 0;
    return reader->lasting_loader && reader->value_type_class;
}

/* --- The list of assemblies: a count, and a chain of blocks --- */

static uintptr_t listed_assembly(const struct clr *clr, uintptr_t block, uintptr_t index)
{
    uintptr_t entry = clr_element(clr, block + clr_value(clr, CLR_LIST_BLOCK_ENTRIES), index);
    return clr_has(clr, CLR_LIST_ENTRY_ASSEMBLY) ? clr_member(clr, entry, CLR_LIST_ENTRY_ASSEMBLY)
                                                 : entry;
}

/* It starts with the core library. */
static bool is_list(const struct module_reader *reader, uintptr_t list)
{
    const struct clr *clr = reader->clr;
    uintptr_t block = list + clr_value(clr, CLR_LIST_FIRST_BLOCK);
    return clr_member(clr, block, CLR_LIST_BLOCK_LENGTH) == clr_value(clr, CLR_LIST_FIRST_LENGTH) &&
           listed_assembly(clr, block, 0) == reader->core_assembly;
}

static uintptr_t search_domain(const struct module_reader *reader, uintptr_t domain)
{
    const struct clr *clr = reader->clr;
    uintptr_t words[32];
    uintptr_t to_length =
        clr_value(clr, CLR_LIST_FIRST_BLOCK) + clr_value(clr, CLR_LIST_BLOCK_LENGTH);
    for (uintptr_t at = domain;
         at - domain < SEARCHED_DOMAIN_BYTES && clr_read(clr, at, words, sizeof words);
         at += sizeof words)
        for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
            uintptr_t list = at + i * sizeof *words - to_length;
            if ((uint32_t)words[i] == clr_value(clr, CLR_LIST_FIRST_LENGTH) &&
                is_list(reader, list))
                return list;
        }
    return 0;
}

/* A dump of the heap may lack the descriptor. Then each variable is tried for the domain. */
static uintptr_t find_list(const struct module_reader *reader)
{
    const struct clr *clr = reader->clr;
    uintptr_t list = search_domain(reader, clr_member(clr, 0, CLR_DOMAIN));
    for (size_t i = 0; !list && i < reader->variable_count; i++) {
        uintptr_t domain = clr_element(clr, reader->variables, i);
        list = may_be_address(domain) ? search_domain(reader, domain) : 0;
    }
    return list;
}

bool module_reader_visit(const struct module_reader *reader, size_t most,
                         void (*visit)(void *context, uintptr_t module), void *context)
{
    const struct clr *clr = reader->clr;
    uintptr_t list = find_list(reader), count = clr_member(clr, list, CLR_LIST_COUNT);
    uintptr_t block = list + clr_value(clr, CLR_LIST_FIRST_BLOCK), index = 0;
    for (size_t seen = 0; list && seen < count && seen < most; seen++, index++) {
        if (index == clr_member(clr, block, CLR_LIST_BLOCK_LENGTH)) {
            block = clr_member(clr, block, CLR_LIST_BLOCK_NEXT);
            index = 0;
        }
        if (!clr_member(clr, block, CLR_LIST_BLOCK_LENGTH))
            return false;
        /* An unloaded assembly leaves a gap, and one that is being loaded may have no module. */
        uintptr_t module = clr_member(clr, listed_assembly(clr, block, index), CLR_ASSEMBLY_MODULE);
        if (module)
            visit(context, module);
    }
    return list && count && count <= most;
}

/* --- One module --- */

static struct module_image read_image(const struct clr *clr, uintptr_t file, enum clr_item item)
{
    enum { IS_MAPPED = 1 };
    uintptr_t layout = clr_member(clr, file, item);
    return (struct module_image){.start = clr_member(clr, layout, CLR_IMAGE_START),
                                 .is_flat =
                                     !(clr_member(clr, layout, CLR_IMAGE_FLAGS) & IS_MAPPED)};
}

/* Returns whether the path has a folder. A file's name is shorter than what is read of its end. */
static bool add_file_name(const struct clr *clr, uintptr_t path, struct text *name)
{
    uint16_t units[512];
    size_t size = clr_member(clr, path, CLR_BUFFER_SIZE) / sizeof *units * sizeof *units;
    size_t skipped = size > sizeof units ? size - sizeof units : 0, first = 0;
    if (!clr_read(clr, clr_member(clr, path, CLR_BUFFER_BYTES) + skipped, units, size - skipped))
        return false;
    size_t count = (size - skipped) / sizeof *units;
    for (size_t i = 0; i < count && units[i]; i++)
        first = units[i] == '/' ? i + 1 : first;
    text_add_utf16(name, units + first, count - first);
    return first > 0;
}

bool module_record_read(const struct module_reader *reader, uintptr_t module,
                        struct module_record *record, struct text *file, bool *has_folder)
{
    const struct clr *clr = reader->clr;
    uintptr_t assembly = assembly_at(clr, module, reader->assembly_offset);
    struct {
        uintptr_t source, loader;
    } found;
    if (!assembly || !CLR_MEMBERS(clr, assembly, &found, CLR_ASSEMBLY_SOURCE, CLR_ASSEMBLY_LOADER))
        return false;
    uintptr_t origin = clr_member(clr, found.source, CLR_SOURCE_FILE);
    *record = (struct module_record){.is_collectible = found.loader != reader->lasting_loader,
                                     .is_dynamic = !origin,
                                     .images = {read_image(clr, origin, CLR_FILE_LOADED_IMAGE),
                                                read_image(clr, origin, CLR_FILE_FLAT_IMAGE)}};
    *has_folder = origin && add_file_name(clr, origin + clr_value(clr, CLR_FILE_PATH), file);
    return true;
}

const uint8_t *module_find_emitted_metadata(const struct clr *clr, uintptr_t module, uint32_t *size)
{
    struct clr_offsets offsets =
        clr_candidates(clr, CLR_MODULE_EMITTED_METADATA, SEARCHED_MODULE_BYTES);
    for (size_t offset = offsets.first; offset < offsets.end; offset += sizeof(uintptr_t)) {
        uintptr_t copy = clr_word(clr, module + offset);
        uintptr_t bytes = clr_has(clr, CLR_EMITTED_METADATA_BYTES)
                              ? copy + clr_value(clr, CLR_EMITTED_METADATA_BYTES)
                              : clr_member(clr, copy, CLR_BUFFER_BYTES);
        if (may_be_address(copy) && image_metadata_starts_at(clr, bytes)) {
            *size = (uint32_t)clr_member(clr, copy, CLR_BUFFER_SIZE);
            return clr_view(clr, bytes, *size);
        }
    }
    return NULL;
}
