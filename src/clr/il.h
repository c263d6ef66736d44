/* Stepping through a method's IL (ECMA-335, II.25.4 and partition III). Safe on any bytes. */
#ifndef HEAPDB_CLR_IL_H
#define HEAPDB_CLR_IL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct il_code {
    const uint8_t *bytes; /* NULL for none */
    uint32_t size;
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

#endif
