/* Which statements run just before and after a frame, by the jumps of its method's machine code.
 *
 * The JIT's map has an entry where the first operation of a statement starts, and often none for
 * the rest. Blocks are reordered, so the entries next to an address may be of any statement. Those
 * that control passes on its way to and from that address are its true neighbours. */
#ifndef HEAPDB_RECORD_LINES_NATIVE_FLOW_H
#define HEAPDB_RECORD_LINES_NATIVE_FLOW_H

#include "record/lines/il_paths.h"
#include "wire/places.h"

struct native_entry {
    uint32_t native_offset;
    int32_t il_offset; /* or `enum il_mark` */
};

/* Of x86-64. */
struct native_code {
    uint8_t bytes[WIRE_MAX_NATIVE_SIZE];
    struct native_entry entries[WIRE_MAX_IL_OFFSETS];
    uint32_t size, entry_count;
};

/* `offset` is within an instruction. A side on which the jumps cannot be followed gets no
 * neighbours. False if the code cannot be decoded, also for lack of memory. Safe on any input. */
bool native_flow_find(const struct native_code *code, uint32_t offset,
                      struct neighbours *neighbours);

#endif
