#include "clr/il.h"

#include <string.h>

enum { FORMAT_MASK = 3, TINY_FORMAT = 2, FAT_FORMAT = 3, FAT_HEADER_SIZE = 12, FAT_SIZE_AT = 4 };
enum { SWITCH = 0x45, TWO_BYTES = 0xfe };

/* The opcodes that have an operand or an effect that we care about. */
static const struct opcodes {
    uint16_t first, last;
    uint8_t operand_size, effect;
} opcodes[] = {
    {0x06, 0x09, 0, IL_LOADS_LOCAL},
    {0x0a, 0x0d, 0, IL_STORES_LOCAL},
    {0x0e, 0x10, 1, IL_OTHER}, /* arguments */
    {0x11, 0x12, 1, IL_LOADS_LOCAL},
    {0x13, 0x13, 1, IL_STORES_LOCAL},
    {0x1f, 0x1f, 1, IL_OTHER}, /* constants */
    {0x20, 0x20, 4, IL_OTHER},
    {0x21, 0x21, 8, IL_OTHER},
    {0x22, 0x22, 4, IL_OTHER},
    {0x23, 0x23, 8, IL_OTHER},
    {0x27, 0x29, 4, IL_CALLS}, /* jmp, call, calli */
    {0x2b, 0x37, 1, IL_OTHER}, /* short branches */
    {0x38, 0x45, 4, IL_OTHER}, /* long ones, and the count of a switch */
    {0x6f, 0x6f, 4, IL_CALLS}, /* callvirt */
    {0x70, 0x72, 4, IL_OTHER}, /* cpobj, ldobj, ldstr */
    {0x73, 0x73, 4, IL_CONSTRUCTS},
    {0x74, 0x75, 4, IL_OTHER}, /* casts */
    {0x79, 0x79, 4, IL_OTHER}, /* unbox */
    {0x7a, 0x7a, 0, IL_CALLS}, /* throw */
    {0x7b, 0x7b, 4, IL_LOADS_FIELD},
    {0x7c, 0x81, 4, IL_OTHER}, /* other uses of fields, stobj */
    {0x8c, 0x8d, 4, IL_CALLS}, /* box, newarr */
    {0x8f, 0x8f, 4, IL_OTHER}, /* ldelema */
    {0xa3, 0xa5, 4, IL_OTHER}, /* ldelem, stelem, unbox.any */
    {0xc2, 0xc2, 4, IL_OTHER}, /* refanyval */
    {0xc6, 0xc6, 4, IL_OTHER}, /* mkrefany */
    {0xd0, 0xd0, 4, IL_OTHER}, /* ldtoken */
    {0xdd, 0xdd, 4, IL_OTHER}, /* leave */
    {0xde, 0xde, 1, IL_OTHER},
    {0xfe06, 0xfe07, 4, IL_OTHER}, /* ldftn, ldvirtftn */
    {0xfe09, 0xfe0b, 2, IL_OTHER}, /* arguments */
    {0xfe0c, 0xfe0d, 2, IL_LOADS_LOCAL},
    {0xfe0e, 0xfe0e, 2, IL_STORES_LOCAL},
    {0xfe12, 0xfe12, 1, IL_OTHER}, /* unaligned. */
    {0xfe15, 0xfe16, 4, IL_OTHER}, /* initobj, constrained. */
    {0xfe19, 0xfe19, 1, IL_OTHER}, /* no. */
    {0xfe1a, 0xfe1a, 0, IL_CALLS}, /* rethrow */
    {0xfe1c, 0xfe1c, 4, IL_OTHER}, /* sizeof */
};

struct il_code il_code_of(const uint8_t *body, size_t size)
{
    size_t header_size = 1;
    uint32_t code_size = 0;
    if (size && (body[0] & FORMAT_MASK) == TINY_FORMAT) {
        code_size = body[0] >> 2;
    } else if (size >= FAT_HEADER_SIZE && (body[0] & FORMAT_MASK) == FAT_FORMAT) {
        header_size = (body[1] >> 4) * sizeof(uint32_t);
        memcpy(&code_size, body + FAT_SIZE_AT, sizeof code_size);
    }
    return code_size && header_size + code_size <= size
               ? (struct il_code){body + header_size, code_size}
               : (struct il_code){0};
}

static struct opcodes describe(unsigned opcode)
{
    for (size_t i = 0; i < sizeof opcodes / sizeof *opcodes && opcodes[i].first <= opcode; i++)
        if (opcode <= opcodes[i].last)
            return opcodes[i];
    return (struct opcodes){0};
}

struct il_instruction il_instruction_at(struct il_code code, uint32_t offset)
{
    if (offset >= code.size)
        return (struct il_instruction){0};
    const uint8_t *at = code.bytes + offset;
    uint64_t left = code.size - offset, size = at[0] == TWO_BYTES ? 2 : 1;
    if (size > left)
        return (struct il_instruction){0};
    const struct opcodes kind = describe(size == 2 ? (unsigned)at[0] << 8 | at[1] : at[0]);
    size += kind.operand_size;
    if (at[0] == SWITCH && size <= left) {
        uint32_t target_count;
        memcpy(&target_count, at + 1, sizeof target_count);
        size += (uint64_t)target_count * sizeof(uint32_t);
    }
    if (size > left)
        return (struct il_instruction){0};
    struct il_instruction instruction = {.size = (uint32_t)size, .effect = kind.effect};
    if (kind.effect == IL_LOADS_LOCAL || kind.effect == IL_STORES_LOCAL) {
        /* Without an operand, the opcode itself counts the first four. */
        instruction.local = kind.operand_size ? 0 : (uint16_t)(at[0] - kind.first);
        memcpy(&instruction.local, at + size - kind.operand_size, kind.operand_size);
    }
    return instruction;
}
