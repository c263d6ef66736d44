#include "record/lines/native_flow.h"

#include <capstone/capstone.h>
#include <stdlib.h>

enum { NOWHERE = -1 };

struct instruction {
    uint32_t start;
    int32_t il_offset; /* of the entry that starts here, or IL_UNMAPPED */
    bool goes_on, is_padding, has_unknown_target, is_seen;
    /* A target is an offset until `link_jumps`. From then on, all three are indexes or NOWHERE. */
    int32_t target, first_source, next_source; /* the last two list the jumps to one instruction */
};

struct flow {
    struct instruction *instructions;
    int32_t count;
    int32_t *pending, pending_count;
};

/* --- Decoding --- */

/* Capstone 4 lacks much of AVX-512. Such an instruction never jumps, so its size is enough. Gives 0
 * for any other. */
static size_t vector_instruction_size(const uint8_t *bytes, size_t left)
{
    enum { VEX2 = 0xc5, VEX3 = 0xc4, EVEX = 0x62, MAP_0F = 1, MAP_0F3A = 3 };
    size_t prefix = bytes[0] == VEX2 ? 2 : bytes[0] == VEX3 ? 3 : bytes[0] == EVEX ? 4 : 0;
    if (!prefix || left < prefix + 3)
        return 0;
    unsigned map = bytes[0] == VEX2 ? MAP_0F : bytes[1] & 7, opcode = bytes[prefix];
    unsigned mode = bytes[prefix + 1] >> 6, base = bytes[prefix + 1] & 7;
    bool has_index = mode != 3 && base == 4;
    if (has_index)
        base = bytes[prefix + 2] & 7;
    size_t displacement = mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0;
    bool has_immediate = map == MAP_0F3A ||
                         (map == MAP_0F && ((opcode >= 0x70 && opcode <= 0x73) || opcode == 0xc2 ||
                                            (opcode >= 0xc4 && opcode <= 0xc6)));
    size_t size = prefix + 2 + has_index + displacement + has_immediate;
    return map >= MAP_0F && map <= MAP_0F3A && size <= left ? size : 0;
}

static void note_jump(csh decoder, const cs_insn *decoded, uint32_t code_size,
                      struct instruction *instruction)
{
    unsigned id = decoded->id;
    instruction->goes_on = id != X86_INS_JMP && id != X86_INS_RET && id != X86_INS_INT3;
    instruction->is_padding = id == X86_INS_NOP;
    if (!cs_insn_group(decoder, decoded, CS_GRP_JUMP))
        return;
    const cs_x86_op *operand = &decoded->detail->x86.operands[0];
    if (operand->type == X86_OP_IMM && operand->imm >= 0 && operand->imm < code_size)
        instruction->target = (int32_t)operand->imm;
    else
        instruction->has_unknown_target = true;
}

static bool decode_with(csh decoder, cs_insn *decoded, const struct native_code *code,
                        struct flow *flow)
{
    for (uint32_t at = 0; at < code->size;) {
        struct instruction *instruction = &flow->instructions[flow->count++];
        *instruction = (struct instruction){.start = at,
                                            .il_offset = IL_UNMAPPED,
                                            .goes_on = true,
                                            .target = NOWHERE,
                                            .first_source = NOWHERE};
        const uint8_t *bytes = code->bytes + at;
        size_t left = code->size - at;
        size_t size = vector_instruction_size(bytes, left);
        /* The one vector instruction without operands is left to Capstone. */
        bool is_vzeroupper = size && bytes[0] == 0xc5 && bytes[2] == 0x77;
        if (!size || is_vzeroupper) {
            if (!cs_disasm_iter(decoder, &bytes, &left, &(uint64_t){at}, decoded))
                return false;
            note_jump(decoder, decoded, code->size, instruction);
            size = decoded->size;
        }
        at += (uint32_t)size;
    }
    return true;
}

static bool decode(const struct native_code *code, struct flow *flow)
{
    csh decoder;
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) != CS_ERR_OK)
        return false;
    cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
    cs_insn *decoded = cs_malloc(decoder);
    bool is_decoded = decoded && decode_with(decoder, decoded, code, flow);
    if (decoded)
        cs_free(decoded, 1);
    cs_close(&decoder);
    return is_decoded;
}

static int32_t index_holding(const struct flow *flow, uint32_t offset)
{
    int32_t low = 0, high = flow->count - 1;
    while (low < high) {
        int32_t middle = (low + high + 1) / 2;
        if (flow->instructions[middle].start <= offset)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* A jump or an entry that leads into the middle of an instruction shows that decoding went wrong.
 */
static bool link_jumps(struct flow *flow)
{
    for (int32_t i = 0; i < flow->count; i++) {
        struct instruction *jump = &flow->instructions[i];
        if (jump->target == NOWHERE)
            continue;
        uint32_t offset = (uint32_t)jump->target;
        jump->target = index_holding(flow, offset);
        struct instruction *target = &flow->instructions[jump->target];
        if (target->start != offset)
            return false;
        jump->next_source = target->first_source;
        target->first_source = i;
    }
    return true;
}

static bool place_entries(const struct native_code *code, struct flow *flow)
{
    for (const struct native_entry *entry = code->entries;
         entry < code->entries + code->entry_count; entry++) {
        if (entry->il_offset == IL_UNMAPPED || entry->native_offset >= code->size)
            continue;
        struct instruction *first = &flow->instructions[index_holding(flow, entry->native_offset)];
        bool is_contested =
            first->il_offset >= 0 && entry->il_offset >= 0 && first->il_offset != entry->il_offset;
        if (first->start != entry->native_offset || is_contested)
            return false;
        if (first->il_offset < 0)
            first->il_offset = entry->il_offset;
    }
    return true;
}

/* --- Searching --- */

static void visit(struct flow *flow, int32_t index)
{
    if (index == NOWHERE || index == flow->count || flow->instructions[index].is_seen)
        return;
    flow->instructions[index].is_seen = true;
    flow->pending[flow->pending_count++] = index;
}

static void start_search(struct flow *flow)
{
    for (int32_t i = 0; i < flow->count; i++)
        flow->instructions[i].is_seen = false;
    flow->pending_count = 0;
}

static bool search_back(struct flow *flow, int32_t from, struct neighbours *neighbours)
{
    start_search(flow);
    visit(flow, from);
    while (flow->pending_count) {
        int32_t index = flow->pending[--flow->pending_count];
        const struct instruction *at = &flow->instructions[index];
        if (at->il_offset >= 0) {
            if (!il_offsets_add(&neighbours->before, (uint32_t)at->il_offset))
                return false;
            continue;
        }
        bool is_fallen_into = index > 0 && at[-1].goes_on;
        /* The start of a handler or of the method, which on-stack replacement enters in its
         * middle; a case of a switch; or where a `catch` resumes. */
        if (at->il_offset != IL_UNMAPPED ||
            (!is_fallen_into && at->first_source == NOWHERE && !at->is_padding))
            return false;
        if (is_fallen_into)
            visit(flow, index - 1);
        for (int32_t i = at->first_source; i != NOWHERE; i = flow->instructions[i].next_source)
            visit(flow, i);
    }
    return neighbours->before.count;
}

static bool search_on(struct flow *flow, int32_t from, struct neighbours *neighbours)
{
    start_search(flow);
    visit(flow, from + 1);
    while (flow->pending_count) {
        int32_t index = flow->pending[--flow->pending_count];
        const struct instruction *at = &flow->instructions[index];
        if (at->il_offset >= 0) {
            if (!il_offsets_add(&neighbours->after, (uint32_t)at->il_offset))
                return false;
        } else if (at->il_offset == IL_EPILOGUE) {
            neighbours->may_return = true;
        } else if (at->il_offset == IL_PROLOGUE || at->has_unknown_target) {
            return false;
        } else {
            visit(flow, at->goes_on ? index + 1 : NOWHERE);
            visit(flow, at->target);
        }
    }
    return true;
}

static void search(struct flow *flow, int32_t from, struct neighbours *neighbours)
{
    if (!search_back(flow, from, neighbours))
        *neighbours = (struct neighbours){0};
    else if (!search_on(flow, from, neighbours))
        *neighbours = (struct neighbours){.before = neighbours->before};
    for (int32_t i = 0; i < flow->count; i++)
        neighbours->may_have_jump_table |= flow->instructions[i].has_unknown_target;
}

bool native_flow_find(const struct native_code *code, uint32_t offset,
                      struct neighbours *neighbours)
{
    *neighbours = (struct neighbours){0};
    if (offset >= code->size)
        return false;
    struct flow flow = {.instructions = malloc(code->size * sizeof *flow.instructions),
                        .pending = malloc(code->size * sizeof *flow.pending)};
    bool is_decoded = flow.instructions && flow.pending && decode(code, &flow) &&
                      link_jumps(&flow) && place_entries(code, &flow);
    if (is_decoded)
        search(&flow, index_holding(&flow, offset), neighbours);
    free(flow.instructions);
    free(flow.pending);
    return is_decoded;
}
