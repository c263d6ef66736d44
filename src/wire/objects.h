/* The object stream of a full snapshot: records in the order of the walk, which is ascending only
 * within a region or block. Frames may cut it anywhere.
 *
 * An object starts where the one before it ended, rounded up to 8 (at first: at 0). A slot is a
 * field's byte offset / 8, and `d` is a distance, as below. A record starts with a head,
 * u class number << 2 | form. With a class number of 0, it is no object:
 *
 *   RECORD_PLACE    u generation, u space; they hold for the objects that follow
 *   RECORD_FREE     u the size of free space; it reads like a plain object of no class
 *   RECORD_SHAPE    u class number, u size, u a bit for each slot that holds a reference
 *   RECORD_GAP      s how far the next object lies from where it would start, / 8
 *
 *   OBJECT_SHAPED   for each slot of its class's shape: d from 8 past the object, 0 for null
 *   OBJECT_PLAIN    u size; it has no references
 *   OBJECT_TEXT     u size, u a string's length, u a hash of all of it, u kept, and its first
 *                   `kept` UTF-16 code units
 *   OBJECT_LISTED   u size, then for each reference that is not null:
 *                   u zigzag(slot - the slot before) + 1, d from the target before; then u 0.
 *                   The first counts from slot 0 and the object's address.
 *
 * A shape comes before its first use, and may be repeated but not changed. A target that is no
 * object's start is dropped by the recorder. TAKE_VALUES adds to the records: wire/values.h.
 *
 * Where several threads walk, each writes a stream that starts with a place, and ends with a gap
 * back to address 0. The recorder puts them end to end, and reads them as one. */
#ifndef HEAPDB_WIRE_OBJECTS_H
#define HEAPDB_WIRE_OBJECTS_H

#include <stddef.h>
#include <stdint.h>

enum object_record { RECORD_PLACE, RECORD_FREE, RECORD_SHAPE, RECORD_GAP };
enum object_form { OBJECT_SHAPED, OBJECT_PLAIN, OBJECT_TEXT, OBJECT_LISTED };

enum { OBJECT_FORM_BITS = 2, SHAPE_SLOTS = 32, SHAPED_ORIGIN = 8, DISTANCE_MAX_SIZE = 8 };

/* The references of an array, where each element has them side by side. All is counted in slots. */
struct reference_runs {
    uint64_t first, count;
    uint32_t length, stride;
};

/* The place of the highest set bit; `bits` is not 0. */
static inline uint64_t highest_bit(uint64_t bits)
{
#ifdef __x86_64__
    /* BSR is slow on AMD. A processor without LZCNT runs it as BSR, and then `flip` is 0. */
    uint64_t count, flip;
    __asm__("lzcnt %1, %0" : "=r"(count) : "r"(bits) : "cc");
    __asm__("lzcnt %1, %0" : "=r"(flip) : "r"(UINT64_C(1)) : "cc");
    return count ^ flip;
#else
    return (uint64_t)(63 ^ __builtin_clzll(bits));
#endif
}

/* A distance is a signed multiple of 8, in as few little-endian bytes as hold it. Its three free
 * bits say how many bytes follow the first. That takes no branch to write or to read. */

/* Overwrites DISTANCE_MAX_SIZE bytes. Returns the end. */
static inline uint8_t *distance_put(uint8_t *at, uint64_t distance)
{
    distance &= ~UINT64_C(7);
    uint64_t more = highest_bit((distance ^ distance << 1) | 1) / 8;
    distance |= more;
    __builtin_memcpy(at, &distance, sizeof distance);
    return at + more + 1;
}

static inline size_t distance_size(const uint8_t *at)
{
    return (size_t)(*at & 7) + 1;
}

/* Reads DISTANCE_MAX_SIZE bytes. */
static inline uint64_t distance_get(const uint8_t *at)
{
    uint64_t word, unused_bits = 64 - 8 * distance_size(at);
    __builtin_memcpy(&word, at, sizeof word);
    return (uint64_t)((int64_t)(word << unused_bits) >> unused_bits) & ~UINT64_C(7);
}

#endif
