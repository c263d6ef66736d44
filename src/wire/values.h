/* What TAKE_VALUES adds to a snapshot. The pause only copies words; WIRE_VALUE_LAYOUT then says
 * which of their bytes are fields, and the recorder keeps no others.
 *
 * These records of wire/objects.h grow. Slots go in pairs, as below; one that holds no value may go
 * as 0, and so does the one that fills up the last pair.
 *
 *   RECORD_FREE     at its end: u 0, so that it still reads like a plain object
 *   RECORD_SHAPE    at its end: u a bit for each slot that holds values
 *   OBJECT_SHAPED   after its head: the slots from the first to the last of those
 *   OBJECT_PLAIN,   after the size: u a number of slots. Unless that is 0: u the first one, u an
 *   OBJECT_LISTED   array's length, and the slots
 *   OBJECT_TEXT     after the size: u 0 and the rest as usual; or u length + 1 and a byte for each
 *                   character, for a whole string in ASCII
 *
 * A value layout is also stored in files, so it only ever grows:
 *
 *   u byte offset of element 0, u element size (both 0 unless an array), then to the end a field:
 *   u `enum value_type`, u byte offset (in the element, for an array), text name, and
 *     for VALUE_ENUM:  u its integer type, text the enum's name, and for each member text name,
 *                      u bits; then an empty text
 *     for a compound:  u how many of the fields before it are its parts */
#ifndef HEAPDB_WIRE_VALUES_H
#define HEAPDB_WIRE_VALUES_H

#include <stdbool.h>

#include "wire/objects.h"

/* The primitives have the numbers of ECMA-335's element types. */
enum value_type {
    VALUE_UNKNOWN, /* a struct or enum whose type was not found */
    VALUE_BOOL = 0x02,
    VALUE_CHAR,
    VALUE_INT8,
    VALUE_UINT8,
    VALUE_INT16,
    VALUE_UINT16,
    VALUE_INT32,
    VALUE_UINT32,
    VALUE_INT64,
    VALUE_UINT64,
    VALUE_FLOAT,
    VALUE_DOUBLE,
    VALUE_POINTER = 0x0f,
    VALUE_NATIVE_INT = 0x18,
    VALUE_NATIVE_UINT,
    VALUE_FUNCTION_POINTER = 0x1b,
    VALUE_ENUM = 0x20,
    /* Compounds: the structs of the core library that people read as one value. */
    VALUE_DECIMAL,
    VALUE_GUID,
    VALUE_DATE_TIME,
    VALUE_DATE_TIME_OFFSET,
    VALUE_TIME_SPAN,
    VALUE_DATE_ONLY,
    VALUE_TIME_ONLY,
    VALUE_TYPE_LIMIT
};

enum {
    VALUE_MAX_FIELDS = 2048,
    VALUE_MAX_PARTS = 16,
    VALUE_MAX_OFFSET = 1 << 20,
    VALUE_KEPT_PRIMITIVES = 16, /* of an array; the rest is mostly a buffer's payload */
};

/* 0 unless it is a primitive. */
static inline unsigned value_type_size(unsigned type)
{
    static const uint8_t sizes[] = {[VALUE_BOOL] = 1,        [VALUE_CHAR] = 2,
                                    [VALUE_INT8] = 1,        [VALUE_UINT8] = 1,
                                    [VALUE_INT16] = 2,       [VALUE_UINT16] = 2,
                                    [VALUE_INT32] = 4,       [VALUE_UINT32] = 4,
                                    [VALUE_INT64] = 8,       [VALUE_UINT64] = 8,
                                    [VALUE_FLOAT] = 4,       [VALUE_DOUBLE] = 8,
                                    [VALUE_POINTER] = 8,     [VALUE_NATIVE_INT] = 8,
                                    [VALUE_NATIVE_UINT] = 8, [VALUE_FUNCTION_POINTER] = 8};
    return type < sizeof sizes ? sizes[type] : 0;
}

static inline bool value_type_is_compound(unsigned type)
{
    return type > VALUE_ENUM && type < VALUE_TYPE_LIMIT;
}

/* A pair of words is eight units of 16 bits. It goes as a byte with a bit for each unit that is
 * left out, being 0, and then the other units. agent/word_packer.h writes it. */
enum { PAIR_UNITS = 8, PAIR_MAX_SIZE = 1 + PAIR_UNITS * 2, PAIR_OF_ZEROS = 0xff };

static inline size_t pair_size(const uint8_t *at)
{
    static const uint8_t set_bits[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    return PAIR_MAX_SIZE - (size_t)2 * (set_bits[*at & 15] + set_bits[*at >> 4]);
}

/* Reads up to PAIR_MAX_SIZE bytes. */
static inline void pair_get(const uint8_t *at, uint64_t words[2])
{
    uint64_t is_sent = ~(uint64_t)*at++;
    for (size_t i = 0; i < 2; i++) {
        uint64_t word = 0;
#pragma GCC unroll 4
        for (unsigned shift = 0; shift < 64; shift += 16, is_sent >>= 1) {
            uint16_t unit;
            __builtin_memcpy(&unit, at, sizeof unit);
            word |= (unit & -(is_sent & 1)) << shift;
            at += sizeof unit * (is_sent & 1);
        }
        words[i] = word;
    }
}

#endif
