#include "clr/signature.h"

#include <stddef.h>

static uint32_t read_byte(struct signature *signature)
{
    return signature->at < signature->end ? *signature->at++ : 0;
}

static uint32_t read_number(struct signature *signature)
{
    uint32_t number = read_byte(signature);
    int more = number < 0x80 ? 0 : number < 0xc0 ? 1 : 3;
    for (number &= more ? 0x3f : 0x7f; more > 0; more--)
        number = number << 8 | read_byte(signature);
    return number;
}

static uint32_t read_token(struct signature *signature)
{
    static const uint32_t kinds[] = {TOKEN_TYPE_DEFINITION, TOKEN_TYPE_REFERENCE, 0x1b000000, 0};
    uint32_t coded = read_number(signature);
    return kinds[coded & 3] | coded >> 2;
}

static void skip_array_shape(struct signature *signature)
{
    read_number(signature);
    for (int list = 0; list < 2; list++)
        for (uint32_t left = read_number(signature); left && signature->at < signature->end; left--)
            read_number(signature);
}

struct signature_type signature_read_type(struct signature *signature)
{
    struct signature_type type = {.element = read_byte(signature)};
    while (type.element == ELEMENT_REQUIRED_MODIFIER || type.element == ELEMENT_OPTIONAL_MODIFIER) {
        read_token(signature);
        type.element = read_byte(signature);
    }
    switch (type.element) {
    case ELEMENT_GENERIC_INSTANCE:
        type.element = read_byte(signature);
        type.token = read_token(signature);
        type.argument_count = read_number(signature);
        break;
    case ELEMENT_VALUE_TYPE:
    case ELEMENT_CLASS:
        type.token = read_token(signature);
        break;
    case ELEMENT_TYPE_PARAMETER:
        type.token = read_number(signature);
        break;
    case ELEMENT_POINTER:
    case ELEMENT_BY_REFERENCE:
    case ELEMENT_VECTOR:
    case ELEMENT_ARRAY:
        signature_skip_types(signature, 1);
        if (type.element == ELEMENT_ARRAY)
            skip_array_shape(signature);
        break;
    case ELEMENT_FUNCTION_POINTER:
        read_byte(signature);
        signature_skip_types(signature, read_number(signature) + 1);
        break;
    default:
        break;
    }
    return type;
}

void signature_skip_types(struct signature *signature, uint32_t count)
{
    for (uint64_t left = count; left > 0 && signature->at < signature->end; left--)
        left += signature_read_type(signature).argument_count;
}

bool element_is_reference(enum element_type element)
{
    return element == ELEMENT_STRING || element == ELEMENT_CLASS || element == ELEMENT_ARRAY ||
           element == ELEMENT_OBJECT || element == ELEMENT_VECTOR;
}

const char *element_primitive_name(enum element_type element)
{
    static const char *const names[] = {[0x02] = "System.Boolean",
                                        "System.Char",
                                        "System.SByte",
                                        "System.Byte",
                                        "System.Int16",
                                        "System.UInt16",
                                        "System.Int32",
                                        "System.UInt32",
                                        "System.Int64",
                                        "System.UInt64",
                                        "System.Single",
                                        "System.Double",
                                        [ELEMENT_NATIVE_INT] = "System.IntPtr",
                                        [ELEMENT_NATIVE_UINT] = "System.UIntPtr"};
    return element < sizeof names / sizeof *names ? names[element] : NULL;
}
