#include "agent/coreclr/host/static_storage.h"

#include "agent/coreclr/host/class_check.h"

/* --- Since .NET 9, each class has its own storage --- */

static bool find_beside_class(struct peeker *peeker, uintptr_t class, struct class_storage *storage)
{
    enum { CLASS_AUXILIARY_DATA = 4, FIRST_SPECIAL_THREAD_INDEX = 1 << 24 };
    /* Words before the auxiliary data. A class has only the nearest ones, as many as it needs, and
     * what lies before those may be unreadable: so each is read on its own. */
    enum { OWNER = 1, REFERENCES = 3, GENERIC_FIELDS = 4, THREAD_INDEXES = 5 };
    const size_t word = sizeof(uintptr_t);
    uintptr_t end = peek_at(peeker, class, CLASS_AUXILIARY_DATA), references = 0;
    if (peek_word(peeker, end - OWNER * word) != class ||
        !peek(peeker, end - REFERENCES * word, &references, sizeof references))
        return false;
    struct {
        uint32_t values, references;
    } indexes = {0};
    bool has_indexes = peek(peeker, end - THREAD_INDEXES * word, &indexes, sizeof indexes);
    /* The lowest bit says that the class's constructor has yet to finish. */
    *storage = (struct class_storage){
        .fields = peek_word(peeker, end - GENERIC_FIELDS * word),
        .references = references & ~(uintptr_t)1,
        .per_thread = {.is_given = has_indexes && indexes.references < FIRST_SPECIAL_THREAD_INDEX,
                       .index = indexes.references}};
    return true;
}

/* --- Up to .NET 8, a module has one block for its plain classes, and a table for the others --- */

/* Positions in words. */
enum {
    CLASS_LOADER_MODULE = 3,
    CLASS_FIXED_PART = 8,
    SHARED_PART_RARE_FIELDS = 1,
    RARE_FIELDS_ROW = 2,
    MODULE_DATA_TABLE = 1,
    MODULE_DATA_TABLE_COUNT = 2,
    MODULE_DATA_BLOCK = 4,
    MODULE_DATA_INDEX = 5,
    TABLE_ROW = 2,
};

void storage_reader_calibrate(struct storage_reader *reader, const struct field_record *field,
                              uintptr_t slot)
{
    enum { SEARCHED_MODULE_BYTES = 2048 };
    struct peeker *peeker = reader->peeker;
    uintptr_t module = peek_at(peeker, field->class, CLASS_LOADER_MODULE);
    for (size_t offset = 0;
         reader->major_version < FIRST_VERSION_WITH_CLASS_STORAGE && offset < SEARCHED_MODULE_BYTES;
         offset += sizeof(uintptr_t)) {
        uintptr_t data = peek_word(peeker, module + offset);
        if (data && peek_at(peeker, data, MODULE_DATA_BLOCK) + field->offset == slot) {
            reader->module_data_offset = offset;
            return;
        }
    }
}

/* A generic class's fields and its row come a few words after its table of methods. */
static bool find_generic_row(struct peeker *peeker, uintptr_t class, uintptr_t *fields,
                             uint32_t *row)
{
    enum { VIRTUAL_COUNT_OFFSET = 12, VIRTUALS_PER_WORD = 8, SEARCHED_WORDS = 16 };
    uint16_t virtuals = 0;
    peek(peeker, class + VIRTUAL_COUNT_OFFSET, &virtuals, sizeof virtuals);
    uintptr_t first = CLASS_FIXED_PART + (uintptr_t)virtuals / VIRTUALS_PER_WORD;
    for (uintptr_t at = first; at < first + SEARCHED_WORDS; at++) {
        struct field_record field;
        *fields = peek_at(peeker, class, at);
        if (peek(peeker, *fields, &field, sizeof field) && field.class == class &&
            field.is_static) {
            *row = (uint32_t)peek_at(peeker, class, at + 1);
            return true;
        }
    }
    return false;
}

/* A plain class has a row too, when it was emitted or came with a hot reload. */
static uint32_t find_plain_row(struct peeker *peeker, uintptr_t class)
{
    enum { HAS_ROW = 0x2 };
    if (!(peek_word(peeker, class) & HAS_ROW))
        return NO_STORAGE_ROW;
    uintptr_t rare = peek_at(peeker, class_shared_part(peeker, class), SHARED_PART_RARE_FIELDS);
    return (uint32_t)peek_at(peeker, rare, RARE_FIELDS_ROW);
}

static uintptr_t references_in_row(struct peeker *peeker, uintptr_t data, uintptr_t row)
{
    if (row >= peek_at(peeker, data, MODULE_DATA_TABLE_COUNT))
        return 0;
    /* The runtime frees the table when it outgrows it. */
    uintptr_t table = 0, entry = 0;
    for (uintptr_t newest; (newest = peek_at(peeker, data, MODULE_DATA_TABLE)) != table;) {
        table = newest;
        entry = peek_at(peeker, table, row * TABLE_ROW);
    }
    return peek_word(peeker, entry);
}

static bool find_in_module(const struct storage_reader *reader, uintptr_t class, bool is_generic,
                           struct class_storage *storage)
{
    struct peeker *peeker = reader->peeker;
    uintptr_t module = peek_at(peeker, class, CLASS_LOADER_MODULE);
    uintptr_t data = peek_word(peeker, module + reader->module_data_offset);
    uint32_t row = is_generic ? NO_STORAGE_ROW : find_plain_row(peeker, class);
    if (!reader->module_data_offset ||
        (is_generic && !find_generic_row(peeker, class, &storage->fields, &row)))
        return false;
    /* A generic class with no row is a definition, or the form that several instances share. */
    if (!data || (is_generic && row == NO_STORAGE_ROW))
        return true;
    storage->references = row == NO_STORAGE_ROW ? peek_at(peeker, data, MODULE_DATA_BLOCK)
                                                : references_in_row(peeker, data, row);
    storage->per_thread = (struct thread_storage_key){
        .is_given = true, .index = (uint32_t)peek_at(peeker, data, MODULE_DATA_INDEX), .row = row};
    return true;
}

/* --- In every version --- */

bool class_storage_find(const struct storage_reader *reader, uintptr_t class, bool is_generic,
                        struct class_storage *storage)
{
    *storage = (struct class_storage){0};
    return reader->major_version >= FIRST_VERSION_WITH_CLASS_STORAGE
               ? find_beside_class(reader->peeker, class, storage)
               : find_in_module(reader, class, is_generic, storage);
}

bool class_storage_find_field(const struct storage_reader *reader, uintptr_t class,
                              const struct class_storage *storage, uint32_t token,
                              struct field_record *field)
{
    for (uintptr_t at = storage->fields;
         peek(reader->peeker, at, field, sizeof *field) && field->class == class;
         at += sizeof *field)
        if (field->is_static && field_record_has_token(field, token, reader->major_version))
            return true;
    return false;
}

bool added_static_find(struct peeker *peeker, uintptr_t record_address, uintptr_t *slot)
{
    enum { RECORD_DATA = 3, DATA_RECORD = 0, DATA_SLOT = 1 };
    uintptr_t data = peek_at(peeker, record_address, RECORD_DATA);
    *slot = data ? peek_at(peeker, data, DATA_SLOT) : 0;
    return !data || peek_at(peeker, data, DATA_RECORD) == record_address;
}
