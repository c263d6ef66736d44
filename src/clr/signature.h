/* Reading the types in a signature (ECMA-335, II.23.2). */
#ifndef HEAPDB_CLR_SIGNATURE_H
#define HEAPDB_CLR_SIGNATURE_H

#include <stdbool.h>
#include <stdint.h>

enum element_type {
    ELEMENT_VOID = 0x01,
    ELEMENT_STRING = 0x0e,
    ELEMENT_POINTER = 0x0f,
    ELEMENT_BY_REFERENCE = 0x10,
    ELEMENT_VALUE_TYPE = 0x11,
    ELEMENT_CLASS = 0x12,
    ELEMENT_TYPE_PARAMETER = 0x13,
    ELEMENT_ARRAY = 0x14,
    ELEMENT_GENERIC_INSTANCE = 0x15,
    ELEMENT_NATIVE_INT = 0x18,
    ELEMENT_NATIVE_UINT = 0x19,
    ELEMENT_FUNCTION_POINTER = 0x1b,
    ELEMENT_OBJECT = 0x1c,
    ELEMENT_VECTOR = 0x1d,
    ELEMENT_METHOD_PARAMETER = 0x1e,
    ELEMENT_REQUIRED_MODIFIER = 0x1f,
    ELEMENT_OPTIONAL_MODIFIER = 0x20,
};

enum {
    TOKEN_TYPE_REFERENCE = 0x01000000,
    TOKEN_TYPE_DEFINITION = 0x02000000,
    TOKEN_FIELD = 0x04000000,
    TOKEN_METHOD = 0x06000000,
};
#define TOKEN_KIND(token) ((token)&0xff000000U)
#define TOKEN_ROW(token) ((token)&0xffffffU)

/* Reading past the end gives zeros. */
struct signature {
    const uint8_t *at, *end;
};

/* The start of one type. The arguments of a generic instance follow it; all else is consumed. */
struct signature_type {
    enum element_type element; /* of a generic instance: ELEMENT_VALUE_TYPE or ELEMENT_CLASS */
    uint32_t token;            /* or a type parameter's number */
    uint32_t argument_count;
};

/* A number of 1, 2 or 4 bytes. */
uint32_t signature_read_number(struct signature *signature);
/* Arrays with bounds that are nested over 32 deep end the signature. */
struct signature_type signature_read_type(struct signature *signature);
void signature_skip_types(struct signature *signature, uint32_t count);

bool element_is_reference(enum element_type element);
/* "System.Int32"; NULL unless the element is a primitive value type. */
const char *element_primitive_name(enum element_type element);

#endif
