/* Stepping through a method's IL (ECMA-335, II.25.4 and partition III). Safe on any bytes. */
#ifndef HEAPDB_CLR_IL_H
#define HEAPDB_CLR_IL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct il_code {
    const uint8_t *bytes; /* NULL for none */
    uint32_t size;
    bool has_handlers;
    size_t spare_size; /* what may be read after the code, where their table is */
};

/* `body` starts with the method's header, and may go on past its end. */
struct il_code il_code_of(const uint8_t *body, size_t size);

enum il_effect {
    IL_OTHER,
    IL_CALLS, /* or throws, or allocates without a constructor */
    IL_CONSTRUCTS,
    IL_LOADS_LOCAL, /* or its address */
    IL_STORES_LOCAL,
    IL_LOADS_FIELD, /* of an instance */
};

struct il_instruction {
    uint32_t size; /* 0 at the end of the code, and for one that is cut off */
    enum il_effect effect;
    uint16_t local; /* that it loads or stores */
};

struct il_instruction il_instruction_at(struct il_code code, uint32_t offset);

enum il_exit_kind { IL_GOES_ON, IL_JUMPS, IL_LEAVES, IL_RETURNS, IL_THROWS, IL_ENDS_HANDLER };

/* Where control can go from an instruction, exceptions and their handlers aside. */
struct il_exits {
    enum il_exit_kind kind; /* a conditional branch goes on */
    uint32_t count;
    uint32_t end, jump_count, jump_size; /* the jumps' distances are its last bytes */
};

struct il_exits il_exits_at(struct il_code code, uint32_t offset);
/* The offset of one of them, or the code's size if it lies outside. */
uint32_t il_exit(struct il_code code, const struct il_exits *exits, uint32_t index);
/* Where a `leave` goes next from `offset`: to the innermost `finally` on its way, or to its target.
 * The code's size if the table of handlers is damaged, or has several hundred clauses. */
uint32_t il_leave_to(struct il_code code, uint32_t offset, uint32_t target);

#endif
