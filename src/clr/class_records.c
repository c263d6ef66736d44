#include "clr/class_records.h"

#include "clr/object.h"
#include "clr/types.h"

enum {
    GENERIC_MASK = 0x30, /* unless it has elements */
    CATEGORY_MASK = 0xc0000,
    CATEGORY_STRUCT = 0x40000,
    CATEGORY_ARRAY = 0x80000,
    IS_VECTOR = 0x20000, /* of an array */
};

static uintptr_t category_of(const struct clr *clr, uintptr_t class)
{
    return clr_member(clr, class, CLR_CLASS_FLAGS) & CATEGORY_MASK;
}

static bool is_generic(const struct clr *clr, uintptr_t class)
{
    uintptr_t flags = clr_member(clr, class, CLR_CLASS_FLAGS);
    return !(flags & HAS_ELEMENTS) && flags & GENERIC_MASK;
}

/* --- Up to .NET 8, a class has a word for each of five flags that it has --- */

enum { OPTIONAL_WORD_FLAGS = 0x1f, HAS_OTHER_MODULE = 0x10, INNER_OPTIONAL_WORDS = 2 };

static uintptr_t count_words(const struct clr *clr, uintptr_t class, uintptr_t flags)
{
    return (uintptr_t)__builtin_popcountl(clr_member(clr, class, CLR_CLASS_MORE_FLAGS) & flags);
}

/* The first two end the MethodTable itself, and the others follow its table of methods. */
static uintptr_t optional_word(const struct clr *clr, uintptr_t class, uintptr_t index)
{
    enum { VIRTUALS_PER_WORD = 8 };
    uintptr_t virtuals = clr_member(clr, class, CLR_CLASS_VIRTUAL_COUNT);
    if (index >= INNER_OPTIONAL_WORDS)
        index += (virtuals + VIRTUALS_PER_WORD - 1) / VIRTUALS_PER_WORD;
    return clr_element(clr, class + clr_value(clr, CLR_CLASS_DICTIONARIES), index);
}

/* A generic class may have been loaded into the module of one of its arguments. */
static uintptr_t find_defining_module(const struct clr *clr, uintptr_t class)
{
    if (is_generic(clr, class))
        class = clr_member(clr, clr_class_shared_part(clr, class), CLR_SHARED_PART_CLASS);
    if (!count_words(clr, class, HAS_OTHER_MODULE))
        return clr_member(clr, class, CLR_CLASS_MODULE);
    return optional_word(clr, class, count_words(clr, class, HAS_OTHER_MODULE - 1));
}

/* A row that needs over 16 bits comes after those words, and after two for a generic's statics. */
static uintptr_t find_long_row(const struct clr *clr, uintptr_t class)
{
    enum { HAS_GENERIC_STATICS = 0x4, GENERIC_STATICS_WORDS = 2 };
    uintptr_t index = count_words(clr, class, OPTIONAL_WORD_FLAGS);
    index = index < INNER_OPTIONAL_WORDS ? INNER_OPTIONAL_WORDS : index;
    if (clr_member(clr, class, CLR_CLASS_FLAGS) & HAS_GENERIC_STATICS)
        index += GENERIC_STATICS_WORDS;
    return TOKEN_ROW(optional_word(clr, class, index));
}

/* --- In every version --- */

bool clr_class_read_definition(const struct clr *clr, uintptr_t class, uintptr_t *module,
                               uint32_t *token)
{
    bool has_optional_words = clr_is(clr->layout, CLR_CLASS_HAS_OPTIONAL_WORDS);
    uintptr_t row =
        clr_member(clr, class, CLR_CLASS_MORE_FLAGS) >> clr_value(clr, CLR_CLASS_ROW_SHIFT);
    if (has_optional_words && row == UINT16_MAX)
        row = find_long_row(clr, class);
    *token = TOKEN_TYPE_DEFINITION | (uint32_t)row;
    *module = has_optional_words ? find_defining_module(clr, class)
                                 : clr_member(clr, class, CLR_CLASS_MODULE);
    return row && *module && category_of(clr, class) != CATEGORY_ARRAY;
}

/* A class has a dictionary for each generic ancestor, and last its own, which starts with its
 * arguments. The word before their list has both counts. */
bool clr_class_read_arguments(const struct clr *clr, uintptr_t class, uintptr_t *arguments,
                              uint32_t capacity, uint32_t *count)
{
    *count = 0;
    if (!is_generic(clr, class))
        return true;
    uintptr_t list = clr_member(clr, class, CLR_CLASS_DICTIONARIES);
    struct {
        uintptr_t dictionaries, arguments;
    } counts;
    if (!CLR_MEMBERS(clr, list - sizeof(uintptr_t), &counts, CLR_GENERIC_DICTIONARY_COUNT,
                     CLR_GENERIC_ARGUMENT_COUNT) ||
        !counts.dictionaries || !counts.arguments)
        return false;
    *count = counts.arguments < capacity ? (uint32_t)counts.arguments : capacity;
    return clr_read(clr, clr_element(clr, list, counts.dictionaries - 1), arguments,
                    *count * sizeof *arguments);
}

/* Any array but a vector has a length and a lower bound for each dimension. */
uint32_t clr_class_read_array(const struct clr *clr, uintptr_t class, uintptr_t *element)
{
    enum { DIMENSION_SIZE = 8, MAX_RANK = 32 };
    struct method_table table;
    if (!clr_read(clr, class, &table, sizeof table) ||
        (table.flags & CATEGORY_MASK) != CATEGORY_ARRAY)
        return 0;
    uint32_t rank =
        table.flags & IS_VECTOR ? 1 : (table.base_size - MIN_OBJECT_SIZE) / DIMENSION_SIZE;
    if (!rank || rank > MAX_RANK)
        return 0;
    *element = clr_member(clr, class, CLR_CLASS_ELEMENT);
    return rank;
}

bool clr_class_is_struct(const struct clr *clr, uintptr_t class)
{
    return category_of(clr, class) == CATEGORY_STRUCT;
}

uint32_t clr_struct_size(const struct clr *clr, uintptr_t class)
{
    uintptr_t boxed = clr_member(clr, class, CLR_CLASS_BASE_SIZE);
    uintptr_t padding = clr_member(clr, clr_class_shared_part(clr, class), CLR_SHARED_PART_PADDING);
    return clr_class_is_struct(clr, class) && padding < boxed ? (uint32_t)(boxed - padding) : 0;
}

/* Inherited ones too. Up to .NET 8 the counts follow the shared part, whose size varies. */
static uintptr_t count_instance_fields(const struct clr *clr, uintptr_t shared)
{
    uintptr_t counts = shared + clr_member(clr, shared, CLR_SHARED_PART_OWN_SIZE);
    return shared ? clr_member(clr, counts, CLR_SHARED_PART_FIELD_COUNT) : 0;
}

bool clr_class_find_fields(const struct clr *clr, uintptr_t class, struct class_fields *fields)
{
    uintptr_t shared = clr_class_shared_part(clr, class);
    uintptr_t parent = clr_member(clr, class, CLR_CLASS_PARENT);
    uintptr_t all = count_instance_fields(clr, shared);
    uintptr_t inherited = count_instance_fields(clr, clr_class_shared_part(clr, parent));
    *fields = (struct class_fields){.shared_part = shared,
                                    .first = clr_member(clr, shared, CLR_SHARED_PART_FIELDS),
                                    .instance_count = (uint32_t)(all - inherited)};
    return shared && inherited <= all;
}

uint32_t clr_class_read_field(const struct clr *clr, const struct class_fields *fields,
                              uint32_t index, struct field_record *field)
{
    if (!clr_read(clr, fields->first + index * sizeof *field, field, sizeof *field) ||
        clr_class_shared_part(clr, field->class) != fields->shared_part)
        return 0;
    return TOKEN_FIELD | field_record_row(clr, field);
}

bool clr_class_is_continuation(const struct clr *clr, uintptr_t class)
{
    if (!clr_is(clr->layout, CLR_HAS_CONTINUATIONS) || !may_be_address(class))
        return false;
    uintptr_t shared = clr_member(clr, class, CLR_CLASS_SHARED_PART);
    uintptr_t lender = clr_member(clr, shared, CLR_SHARED_PART_CLASS);
    uintptr_t parent = clr_member(clr, class, CLR_CLASS_PARENT);
    uintptr_t row =
        clr_member(clr, lender, CLR_CLASS_MORE_FLAGS) >> clr_value(clr, CLR_CLASS_ROW_SHIFT);
    return shared && clr_class_shared_part(clr, lender) == shared && !row && parent &&
           clr_member(clr, lender, CLR_CLASS_PARENT) == parent &&
           category_of(clr, lender) != CATEGORY_ARRAY;
}
