#include "clr/il.h"

#include <string.h>

enum { FORMAT_MASK = 3, TINY_FORMAT = 2, FAT_FORMAT = 3, FAT_HEADER_SIZE = 12, FAT_SIZE_AT = 4 };
enum { MORE_SECTIONS = 8 };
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
    bool has_handlers = header_size > 1 && body[0] & MORE_SECTIONS;
    return code_size && header_size + code_size <= size
               ? (struct il_code){body + header_size, code_size, has_handlers,
                                  size - header_size - code_size}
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

static enum il_exit_kind exit_kind(const uint8_t *at)
{
    switch (at[0] == TWO_BYTES ? TWO_BYTES << 8 | at[1] : at[0]) {
    case 0x27: /* jmp */
    case 0x2a: /* ret */
        return IL_RETURNS;
    case 0x7a:
    case 0xfe1a:
        return IL_THROWS;
    case 0xdd:
    case 0xde:
        return IL_LEAVES;
    case 0xdc:   /* endfinally */
    case 0xfe11: /* endfilter */
        return IL_ENDS_HANDLER;
    case 0x2b: /* br.s */
    case 0x38: /* br */
        return IL_JUMPS;
    default:
        return IL_GOES_ON;
    }
}

struct il_exits il_exits_at(struct il_code code, uint32_t offset)
{
    enum { FIRST_BRANCH = 0x2b, SWITCH_HEAD_SIZE = 5 };
    uint32_t size = il_instruction_at(code, offset).size;
    if (!size)
        return (struct il_exits){0};
    const uint8_t *at = code.bytes + offset;
    struct il_exits exits = {.kind = exit_kind(at), .end = offset + size};
    if (at[0] == SWITCH) {
        exits.jump_size = sizeof(int32_t);
        exits.jump_count = (size - SWITCH_HEAD_SIZE) / exits.jump_size;
    } else if ((at[0] >= FIRST_BRANCH && at[0] < SWITCH) || exits.kind == IL_LEAVES) {
        exits.jump_size = size - 1;
        exits.jump_count = 1;
    }
    exits.count = exits.jump_count + (exits.kind == IL_GOES_ON);
    return exits;
}

uint32_t il_exit(struct il_code code, const struct il_exits *exits, uint32_t index)
{
    if (index >= exits->jump_count)
        return exits->end;
    const uint8_t *at = code.bytes + exits->end - (size_t)(index + 1) * exits->jump_size;
    int32_t distance = at[0] > INT8_MAX ? at[0] - (UINT8_MAX + 1) : at[0];
    if (exits->jump_size == sizeof distance)
        memcpy(&distance, at, sizeof distance);
    int64_t target = (int64_t)exits->end + distance;
    return target >= 0 && target < code.size ? (uint32_t)target : code.size;
}

static uint32_t number_at(const uint8_t *bytes, size_t size)
{
    uint32_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

uint32_t il_leave_to(struct il_code code, uint32_t offset, uint32_t target)
{
    enum { ALIGNMENT = 4, HEADER_SIZE = 4, SMALL_TABLE = 0x01, FAT_TABLE = 0x41, FINALLY = 2 };
    enum { MAX_TABLE_SIZE = 8 << 10 };
    if (!code.has_handlers)
        return target;
    size_t padding = (ALIGNMENT - code.size % ALIGNMENT) % ALIGNMENT;
    if (code.spare_size < padding + HEADER_SIZE)
        return code.size;
    const uint8_t *table = code.bytes + code.size + padding;
    bool is_fat = table[0] == FAT_TABLE;
    size_t size = number_at(table + 1, is_fat ? 3 : 1);
    if ((!is_fat && table[0] != SMALL_TABLE) || size > code.spare_size - padding ||
        size > MAX_TABLE_SIZE)
        return code.size;
    /* A clause starts with its kind, the offset and length of its `try`, and its handler's offset.
     * Inner clauses come first. */
    size_t wide = is_fat ? 4 : 2, narrow = is_fat ? 4 : 1, clause_size = is_fat ? 24 : 12;
    for (size_t at = HEADER_SIZE; at + clause_size <= size; at += clause_size) {
        uint32_t start = number_at(table + at + wide, wide);
        uint32_t length = number_at(table + at + 2 * wide, narrow);
        uint32_t handler = number_at(table + at + 2 * wide + narrow, wide);
        if (number_at(table + at, wide) == FINALLY && offset - start < length &&
            target - start >= length)
            return handler < code.size ? handler : code.size;
    }
    return target;
}
