#include "agent/coreclr/generic_statics.h"

#include "agent/coreclr/signature.h"

/* Positions in words. */
enum {
    CLASS_LOADER_MODULE = 3,
    CLASS_AUXILIARY_DATA = 4,
    CLASS_FIXED_PART = 8,
    CLASS_SEARCHED_PART = 64,
    MODULE_LOCAL_DATA = 153,
    LOCAL_DATA_TABLE = 1,
    LOCAL_DATA_TABLE_COUNT = 2,
    TABLE_ROW = 2,
};

struct class_statics {
    uintptr_t fields, references;
};

struct field_description {
    uintptr_t class;
    uint32_t row : 24, is_static : 1, is_per_thread : 1, has_address : 1, : 5;
    uint32_t offset : 27, element : 5;
};

static uintptr_t peek_at(struct peeker *peeker, uintptr_t address, uintptr_t index)
{
    return peek_word(peeker, address + index * sizeof(uintptr_t));
}

/* Since .NET 9 they lie before the class's auxiliary data, and end with the class itself. */
static struct class_statics find_beside_class(struct peeker *peeker, uintptr_t class)
{
    struct {
        uintptr_t fields, references, values, class;
    } found;
    uintptr_t address = peek_at(peeker, class, CLASS_AUXILIARY_DATA) - sizeof found;
    if (!peek(peeker, address, &found, sizeof found) || found.class != class)
        return (struct class_statics){0};
    /* The lowest bit says that the class's constructor has yet to finish. */
    return (struct class_statics){found.fields, found.references & ~(uintptr_t)1};
}

/* On .NET 8, the class's method slots are followed by its fields and a row in its module's table.
 */
static struct class_statics find_in_module(struct peeker *peeker, uintptr_t class)
{
    for (uintptr_t at = CLASS_FIXED_PART; at < CLASS_SEARCHED_PART; at++) {
        uintptr_t fields = peek_at(peeker, class, at);
        if (peek_word(peeker, fields) != class)
            continue;
        uintptr_t row = peek_at(peeker, class, at + 1);
        uintptr_t data =
            peek_at(peeker, peek_at(peeker, class, CLASS_LOADER_MODULE), MODULE_LOCAL_DATA);
        if (row >= peek_at(peeker, data, LOCAL_DATA_TABLE_COUNT))
            break;
        uintptr_t entry = peek_at(peeker, peek_at(peeker, data, LOCAL_DATA_TABLE), row * TABLE_ROW);
        return (struct class_statics){fields, peek_word(peeker, entry)};
    }
    return (struct class_statics){0};
}

uintptr_t generic_static_slot(struct peeker *peeker, unsigned major_version, uintptr_t class,
                              uint32_t token)
{
    struct class_statics statics =
        major_version == 8 ? find_in_module(peeker, class) : find_beside_class(peeker, class);
    struct field_description field;
    for (uintptr_t at = statics.fields;
         statics.references && peek(peeker, at, &field, sizeof field) && field.class == class;
         at += sizeof field) {
        if (!field.is_static || field.row != (token & 0xffffff))
            continue;
        uintptr_t slot = statics.references + field.offset, reference = 0;
        bool has_reference =
            !field.is_per_thread && !field.has_address &&
            (field.element == ELEMENT_CLASS || field.element == ELEMENT_VALUE_TYPE);
        return has_reference && peek(peeker, slot, &reference, sizeof reference) ? slot : 0;
    }
    return 0;
}
