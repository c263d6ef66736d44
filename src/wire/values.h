/* What TAKE_VALUES adds to a snapshot. The pause only copies words; WIRE_VALUE_LAYOUT then says
 * which of their bytes are fields, and the recorder keeps no others.
 *
 * These records of wire/objects.h grow, and `w` is a word as below:
 *
 *   RECORD_FREE     at its end: u 0, so that it still reads like a plain object
 *   RECORD_SHAPE    at its end: u a bit for each slot that is sent
 *   OBJECT_SHAPED   after its head: w for each of those slots
 *   OBJECT_PLAIN,   after the size: u a number of slots. Unless that is 0: u the first one, u an
 *   OBJECT_LISTED   array's length, u a period of at most 64 slots or 0, with a period u a bit for
 *                   each slot in it that is left out, and w for each of the others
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
    VALUE_MAX_PERIOD = 64,
    VALUE_KEPT_PRIMITIVES = 16, /* of an array; the rest is mostly a buffer's payload */
    WORD_MAX_SIZE = 9,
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

/* A word's first byte has its low four bits on top, and below them how many bytes follow with the
 * rest. Writing that takes no branch and few instructions, and is most of what values add to the
 * pause. */

/* Overwrites WORD_MAX_SIZE bytes. Returns the end. */
static inline uint8_t *word_put(uint8_t *at, uint64_t word)
{
    uint64_t more = (highest_bit(word | 1) + 4) / 8, rest = word >> 4;
    *at = (uint8_t)(word << 4 | more);
    __builtin_memcpy(at + 1, &rest, sizeof rest);
    return at + 1 + more;
}

/* Above WORD_MAX_SIZE for a byte that starts no word. */
static inline size_t word_size(const uint8_t *at)
{
    return (size_t)(*at & 15) + 1;
}

/* Reads WORD_MAX_SIZE bytes, and the word must be no longer. */
static inline uint64_t word_get(const uint8_t *at)
{
    uint64_t rest;
    size_t more = word_size(at) - 1;
    __builtin_memcpy(&rest, at + 1, sizeof rest);
    rest &= more ? UINT64_MAX >> (64 - 8 * more) : 0;
    return rest << 4 | *at >> 4;
}

#endif
