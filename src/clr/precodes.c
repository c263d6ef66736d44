#include "clr/precodes.h"

#include <string.h>

/* Where a precode keeps the address to jump to, and its method. */
struct cells {
    uintptr_t target, method;
};

enum { X64_CODE_SIZE = 13, JUMP_SIZE = 6, LOAD_SIZE = 7 };

/* Of an instruction that ends in a 32-bit distance from its end; 0 if it is another one. */
static uintptr_t x64_operand(const uint8_t *code, uintptr_t address, size_t at, const char *opcode)
{
    int32_t distance;
    size_t size = strlen(opcode);
    memcpy(&distance, code + at + size, sizeof distance);
    return memcmp(code + at, opcode, size) == 0
               ? address + at + size + sizeof distance + (uintptr_t)(intptr_t)distance
               : 0;
}

/* "jmp [target]; mov r10, [method]", or those two the other way round. */
static struct cells find_x64_cells(const uint8_t *code, uintptr_t address)
{
    static const char jump[] = "\xff\x25", load[] = "\x4c\x8b\x15";
    bool jumps_first = x64_operand(code, address, 0, jump);
    return (struct cells){x64_operand(code, address, jumps_first ? 0 : LOAD_SIZE, jump),
                          x64_operand(code, address, jumps_first ? JUMP_SIZE : 0, load)};
}

enum { ARM64_CODE_SIZE = 16, INSTRUCTION_SIZE = 4 };

/* Of "ldr xN, label"; 0 for another instruction. */
static uintptr_t arm64_operand(const uint8_t *code, uintptr_t address, size_t at, uint32_t number)
{
    uint32_t instruction;
    memcpy(&instruction, code + at, sizeof instruction);
    intptr_t distance = (intptr_t)((int32_t)(instruction << 8) >> 13) * INSTRUCTION_SIZE;
    return (instruction & 0xff00001f) == (0x58000000 | number) ? address + at + (uintptr_t)distance
                                                               : 0;
}

/* The target goes to x10 or x11 first, and the method to x12 soon after. */
static struct cells find_arm64_cells(const uint8_t *code, uintptr_t address)
{
    struct cells cells = {.target = arm64_operand(code, address, 0, 10) |
                                    arm64_operand(code, address, 0, 11)};
    for (size_t at = INSTRUCTION_SIZE; at < ARM64_CODE_SIZE && !cells.method;
         at += INSTRUCTION_SIZE)
        cells.method = arm64_operand(code, address, at, 12);
    return cells;
}

uintptr_t clr_precode_method(const struct clr *clr, bool is_arm64, uintptr_t address)
{
    uint8_t code[ARM64_CODE_SIZE];
    if (!clr_is(clr->layout, CLR_PRECODES_HAVE_CELLS) ||
        !clr_read(clr, address, code, is_arm64 ? ARM64_CODE_SIZE : X64_CODE_SIZE))
        return 0;
    struct cells cells = is_arm64 ? find_arm64_cells(code, address) : find_x64_cells(code, address);
    bool are_neighbours = cells.method == cells.target + sizeof(uintptr_t) ||
                          cells.target == cells.method + sizeof(uintptr_t);
    return are_neighbours ? clr_word(clr, cells.method) : 0;
}
