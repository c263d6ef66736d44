#include "clr/statics.h"

#include "clr/types.h"

/* --- Since .NET 9, each class has its own storage --- */

/* Before a class's auxiliary data lies the record of its statics, before that a generic class's
 * fields, and before those its thread statics' record. A class has only as many as it needs, and
 * what lies before those may be unreadable: so each is read on its own. */
static bool find_beside_class(const struct clr *clr, uintptr_t class, struct class_storage *storage)
{
    enum { FIRST_SPECIAL_THREAD_INDEX = 1 << 24 };
    uintptr_t end = clr_member(clr, class, CLR_CLASS_AUXILIARY_DATA), index = 0;
    uintptr_t record = end - clr_value(clr, CLR_STATICS_SIZE);
    struct {
        uintptr_t class, references;
    } found;
    if (!CLR_MEMBERS(clr, record, &found, CLR_STATICS_CLASS, CLR_STATICS_REFERENCES) ||
        found.class != class)
        return false;
    bool has_index = clr_members(clr, end - clr_value(clr, CLR_THREAD_STATICS_SIZE),
                                 &(enum clr_item){CLR_THREAD_STATICS_INDEX}, 1, &index);
    /* The lowest bit says that the class's constructor has yet to finish. */
    *storage = (struct class_storage){
        .fields = clr_word(clr, record - sizeof(uintptr_t)),
        .references = found.references & ~(uintptr_t)1,
        .per_thread = {.is_given = has_index && index < FIRST_SPECIAL_THREAD_INDEX,
                       .index = (uint32_t)index}};
    return true;
}

/* --- Up to .NET 8, a module has one block for its plain classes, and a table for the others --- */

static bool holds_empty_string(const struct clr *clr, uintptr_t slot, uintptr_t string_class)
{
    uintptr_t string = clr_word(clr, slot);
    return clr_word(clr, string) == string_class && !clr_member(clr, string, CLR_STRING_LENGTH);
}

void storage_reader_calibrate(struct storage_reader *reader, const struct field_record *field,
                              uintptr_t slot)
{
    enum { SEARCHED_MODULE_BYTES = 2048 };
    const struct clr *clr = reader->clr;
    uintptr_t module = clr_member(clr, field->class, CLR_CLASS_LOADER_MODULE);
    struct clr_offsets offsets = clr_candidates(clr, CLR_MODULE_DATA, SEARCHED_MODULE_BYTES);
    for (size_t offset = offsets.first; offset < offsets.end; offset += sizeof(uintptr_t)) {
        uintptr_t data = clr_word(clr, module + offset);
        uintptr_t found = clr_member(clr, data, CLR_MODULE_DATA_BLOCK) + field->offset;
        if (data && (slot ? found == slot : holds_empty_string(clr, found, field->class))) {
            reader->module_data_offset = offset;
            return;
        }
    }
}

/* A generic class's fields and its row come a few words after its table of methods. */
static bool find_generic_row(const struct clr *clr, uintptr_t class, uintptr_t *fields,
                             uint32_t *row)
{
    enum { VIRTUALS_PER_WORD = 8, SEARCHED_WORDS = 16 };
    uintptr_t rest = class + clr_value(clr, CLR_CLASS_SIZE);
    uintptr_t first = clr_member(clr, class, CLR_CLASS_VIRTUAL_COUNT) / VIRTUALS_PER_WORD;
    for (uintptr_t at = first; at < first + SEARCHED_WORDS; at++) {
        struct field_record field;
        *fields = clr_element(clr, rest, at);
        if (clr_read(clr, *fields, &field, sizeof field) && field.class == class &&
            field.is_static) {
            *row = (uint32_t)clr_element(clr, rest, at + 1);
            return true;
        }
    }
    return false;
}

/* A plain class has a row too, when it was emitted or came with a hot reload. */
static uint32_t find_plain_row(const struct clr *clr, uintptr_t class)
{
    enum { HAS_ROW = 0x2 };
    if (!(clr_member(clr, class, CLR_CLASS_FLAGS) & HAS_ROW))
        return NO_STORAGE_ROW;
    uintptr_t rare =
        clr_member(clr, clr_class_shared_part(clr, class), CLR_SHARED_PART_RARE_FIELDS);
    return (uint32_t)clr_member(clr, rare, CLR_RARE_FIELDS_ROW);
}

static uintptr_t references_in_row(const struct clr *clr, uintptr_t data, uintptr_t row)
{
    if (row >= clr_member(clr, data, CLR_MODULE_DATA_TABLE_COUNT))
        return 0;
    /* The runtime frees the table when it outgrows it. */
    uintptr_t table = 0, entry = 0;
    for (uintptr_t newest; (newest = clr_member(clr, data, CLR_MODULE_DATA_TABLE)) != table;) {
        table = newest;
        entry = clr_element(clr, table, row * STORAGE_ROW_WORDS);
    }
    return clr_word(clr, entry);
}

static bool find_in_module(const struct storage_reader *reader, uintptr_t class, bool is_generic,
                           struct class_storage *storage)
{
    const struct clr *clr = reader->clr;
    uintptr_t module = clr_member(clr, class, CLR_CLASS_LOADER_MODULE);
    uintptr_t data = clr_word(clr, module + reader->module_data_offset);
    uint32_t row = is_generic ? NO_STORAGE_ROW : find_plain_row(clr, class);
    if (!reader->module_data_offset ||
        (is_generic && !find_generic_row(clr, class, &storage->fields, &row)))
        return false;
    /* A generic class with no row is a definition, or the form that several instances share. */
    if (!data || (is_generic && row == NO_STORAGE_ROW))
        return true;
    storage->references = row == NO_STORAGE_ROW ? clr_member(clr, data, CLR_MODULE_DATA_BLOCK)
                                                : references_in_row(clr, data, row);
    storage->per_thread =
        (struct thread_storage_key){.is_given = true,
                                    .index = (uint32_t)clr_member(clr, data, CLR_MODULE_DATA_INDEX),
                                    .row = row};
    return true;
}

/* --- In every version --- */

bool class_storage_find(const struct storage_reader *reader, uintptr_t class, bool is_generic,
                        struct class_storage *storage)
{
    const struct clr_layout *layout = reader->clr->layout;
    *storage = (struct class_storage){0};
    if (!clr_knows(layout, PART_STATICS))
        return false;
    return clr_is(layout, CLR_STATICS_ARE_BY_CLASS)
               ? find_beside_class(reader->clr, class, storage)
               : find_in_module(reader, class, is_generic, storage);
}

bool class_storage_find_field(const struct clr *clr, uintptr_t class,
                              const struct class_storage *storage, uint32_t token,
                              struct field_record *field)
{
    for (uintptr_t at = storage->fields;
         clr_read(clr, at, field, sizeof *field) && field->class == class; at += sizeof *field)
        if (field->is_static && field_record_has_token(clr, field, token))
            return true;
    return false;
}

bool added_static_find(const struct clr *clr, uintptr_t record_address, uintptr_t *slot)
{
    uintptr_t data = clr_member(clr, record_address, CLR_ADDED_FIELD_DATA);
    *slot = clr_member(clr, data, CLR_ADDED_DATA_SLOT);
    return clr_knows(clr->layout, PART_STATICS) &&
           (!data || clr_member(clr, data, CLR_ADDED_DATA_FIELD) == record_address);
}
