#include "clr/types.h"

#include "clr/signature.h"

/* With one of these bits, the word names another MethodTable, which has the shared part. */
enum { INDIRECT_TAGS = 3 };

uintptr_t clr_class_shared_part(const struct clr *clr, uintptr_t class)
{
    if (!may_be_address(class) || !clr_knows(clr->layout, PART_TYPES))
        return 0;
    uintptr_t shared = clr_member(clr, class, CLR_CLASS_SHARED_PART);
    if (shared & INDIRECT_TAGS) {
        class = shared & ~(uintptr_t)INDIRECT_TAGS;
        shared = clr_member(clr, class, CLR_CLASS_SHARED_PART);
    }
    return class && clr_member(clr, shared, CLR_SHARED_PART_CLASS) == class ? shared : 0;
}

static uint8_t element_of(const struct clr *clr, uintptr_t type)
{
    return (uint8_t)clr_member(clr, type - TYPE_DESC_TAG, CLR_DESCRIPTION_ELEMENT);
}

/* The API follows whatever it is given, so a target must prove to be a type. */
static bool is_type(const struct clr *clr, uintptr_t type)
{
    if (!(type & TYPE_DESC_TAG))
        return clr_class_shared_part(clr, type);
    uint8_t element = element_of(clr, type);
    return element == ELEMENT_POINTER || element == ELEMENT_FUNCTION_POINTER;
}

uint8_t clr_type_read_composite(const struct clr *clr, uintptr_t type, uintptr_t *target)
{
    if (!(type & TYPE_DESC_TAG) || !clr_knows(clr->layout, PART_TYPES))
        return 0;
    uint8_t element = element_of(clr, type);
    *target = clr_member(clr, type - TYPE_DESC_TAG, CLR_DESCRIPTION_TARGET);
    return element != ELEMENT_POINTER || is_type(clr, *target) ? element : 0;
}

/* Methods lie in chunks. Each knows its place there, in words, and the header has their class. */
static uintptr_t chunk_of(const struct clr *clr, uintptr_t method)
{
    return method - clr_member(clr, method, CLR_METHOD_PLACE) * sizeof(uintptr_t) -
           clr_value(clr, CLR_METHOD_CHUNK_SIZE);
}

uintptr_t clr_method_class(const struct clr *clr, uintptr_t method)
{
    uintptr_t class = clr_member(clr, chunk_of(clr, method), CLR_METHOD_CHUNK_CLASS);
    return clr_class_shared_part(clr, class) ? class : 0;
}

uint32_t clr_method_token(const struct clr *clr, uintptr_t method)
{
    uintptr_t chunk = chunk_of(clr, method), bits = clr_value(clr, CLR_METHOD_ROW_BITS);
    if (!clr_knows(clr->layout, PART_CODE) ||
        clr_member(clr, method, CLR_METHOD_PLACE) >
            clr_member(clr, chunk, CLR_METHOD_CHUNK_LAST_WORD))
        return 0;
    uintptr_t low = clr_member(clr, method, CLR_METHOD_ROW) & ((1U << bits) - 1);
    uintptr_t row = TOKEN_ROW(clr_member(clr, chunk, CLR_METHOD_CHUNK_ROW) << bits | low);
    return row ? TOKEN_METHOD | (uint32_t)row : 0;
}
