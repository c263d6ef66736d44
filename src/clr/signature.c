#include "clr/signature.h"

#include <stddef.h>

enum { MAX_ARRAY_DEPTH = 32 };

static uint32_t read_byte(struct signature *signature)
{
    return signature->at != signature->end ? *signature->at++ : 0;
}

uint32_t signature_read_number(struct signature *signature)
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
    uint32_t coded = signature_read_number(signature);
    return kinds[coded & 3] | coded >> 2;
}

static void skip_array_shape(struct signature *signature)
{
    signature_read_number(signature);
    for (int list = 0; list < 2; list++)
        for (uint32_t left = signature_read_number(signature);
             left && signature->at != signature->end; left--)
            signature_read_number(signature);
}

static void skip_types(struct signature *signature, uint64_t count, int depth);

/* Adds to `parts` the types that follow as parts of this one, apart from generic arguments. */
static struct signature_type read_start(struct signature *signature, uint64_t *parts, int depth)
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
        type.argument_count = signature_read_number(signature);
        break;
    case ELEMENT_VALUE_TYPE:
    case ELEMENT_CLASS:
        type.token = read_token(signature);
        break;
    case ELEMENT_TYPE_PARAMETER:
    case ELEMENT_METHOD_PARAMETER:
        type.token = signature_read_number(signature);
        break;
    case ELEMENT_POINTER:
    case ELEMENT_BY_REFERENCE:
    case ELEMENT_VECTOR:
        *parts += 1;
        break;
    case ELEMENT_ARRAY:
        /* Its shape comes after its element, so this alone needs recursion. */
        if (depth == MAX_ARRAY_DEPTH)
            signature->at = signature->end;
        skip_types(signature, 1, depth + 1);
        skip_array_shape(signature);
        break;
    case ELEMENT_FUNCTION_POINTER:
        read_byte(signature);
        *parts += signature_read_number(signature) + 1;
        break;
    default:
        break;
    }
    return type;
}

static void skip_types(struct signature *signature, uint64_t count, int depth)
{
    for (; count > 0 && signature->at != signature->end; count--) {
        uint32_t arguments = read_start(signature, &count, depth).argument_count;
        count += arguments;
    }
}

struct signature_type signature_read_type(struct signature *signature)
{
    uint64_t parts = 0;
    struct signature_type type = read_start(signature, &parts, 0);
    skip_types(signature, parts, 0);
    return type;
}

void signature_skip_types(struct signature *signature, uint32_t count)
{
    skip_types(signature, count, 0);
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
