/* An object's size and references, from its class. That is three to four times as fast as asking
 * the API. It is compiled for the layout's PART_OBJECTS, and follows no address: a class is a view
 * or a copy of a MethodTable, and only a view has the GC's description before it. */
#ifndef HEAPDB_CLR_OBJECT_H
#define HEAPDB_CLR_OBJECT_H

#include <stdbool.h>
#include <stdint.h>

#include "wire/objects.h"

/* The start of a MethodTable, whose address is the API's ClassID. */
struct method_table {
    uint32_t flags; /* with HAS_ELEMENTS, the low 16 bits are the element size */
    uint32_t base_size;
    uint64_t unused;
    uintptr_t parent;
};

#define HAS_ELEMENTS 0x80000000U
#define HAS_REFERENCES 0x01000000U
#define IS_COLLECTIBLE 0x00200000U /* since .NET 9 */

enum {
    OBJECT_HEADER_SIZE = 8, /* lies before an object's address, and counts in its size */
    MIN_OBJECT_SIZE = 24,
    ELEMENT_COUNT_OFFSET = 8,
    STRING_CHARS_OFFSET = 12,
};

/* Whether GC.SuppressFinalize was called, by the word before the object. */
static inline bool header_suppresses_finalizer(uint64_t header)
{
    return header >> 32 & 0x40000000U;
}

static inline uint32_t class_element_size(const struct method_table *class)
{
    return class->flags & HAS_ELEMENTS ? class->flags & 0xffff : 0;
}

/* Not rounded up. For a class without elements, any count will do. */
static inline uint64_t class_instance_size(const struct method_table *class, uint32_t element_count)
{
    return class->base_size + (uint64_t)class_element_size(class) * element_count;
}

/* The empty string is the one object that is shorter; SOS and the API give it the room that it
 * takes. */
static inline uint64_t reported_size(uint64_t size)
{
    return size < MIN_OBJECT_SIZE ? MIN_OBJECT_SIZE : size;
}

static inline uint64_t object_stride(uint64_t size)
{
    return (size + 7) & ~UINT64_C(7);
}

/* The GC fills gaps with byte arrays of a class that has no parent. */
static inline bool class_is_free_space(const struct method_table *class)
{
    return !class->parent && class_element_size(class) == 1;
}

/* Of the classes with two-byte elements, only strings start them before an array would. */
static inline bool class_is_string(const struct method_table *class)
{
    return class_element_size(class) == 2 && class->base_size < MIN_OBJECT_SIZE;
}

/* Calls `visit` with the byte offset of each reference field, until it returns false.
 *
 * The GC's description lies before the MethodTable, going down. First comes a count. A positive
 * one is followed by that many (offset, length less the object's size). A negative one belongs to
 * an array of structs: the offset of the first reference, then that many (u32 references, u32
 * bytes to skip), which repeat for each element. */
static inline __attribute__((always_inline)) bool
class_visit_references(const struct method_table *class, uint64_t size,
                       bool (*visit)(void *context, uint64_t offset), void *context)
{
    if (!(class->flags & HAS_REFERENCES))
        return true;
    const int64_t *description = (const int64_t *)class - 1;
    int64_t count = description[0];
    for (int64_t series = 1; series <= count; series++) {
        uint64_t offset = (uint64_t)description[1 - 2 * series];
        uint64_t end = offset + (uint64_t)description[-2 * series] + size;
        for (; offset < end; offset += sizeof(uintptr_t))
            if (!visit(context, offset))
                return false;
    }
    if (count >= 0)
        return true;
    const int64_t *first = description - 2, *last = first + count + 1, *run = first;
    for (uint64_t offset = (uint64_t)description[-1];
         run != first || offset < size - OBJECT_HEADER_SIZE; run = run == last ? first : run - 1) {
        uint64_t end = offset + (uint32_t)*run * sizeof(uintptr_t);
        for (; offset < end; offset += sizeof(uintptr_t))
            if (!visit(context, offset))
                return false;
        offset += (uint64_t)*run >> 32;
    }
    return true;
}

/* The same for most arrays, all at once. The length is 0 where that cannot be said. */
static inline struct reference_runs class_reference_runs(const struct method_table *class,
                                                         uint64_t size)
{
    const int64_t *description = (const int64_t *)class - 1;
    if (!class_element_size(class) || !(class->flags & HAS_REFERENCES) ||
        (description[0] != 1 && description[0] != -1))
        return (struct reference_runs){0};
    uint64_t first = (uint64_t)description[-1] / 8, series = (uint64_t)description[-2];
    if (description[0] == 1)
        return (struct reference_runs){first, (series + size) / 8, 1, 1};
    return (struct reference_runs){first, (size - class->base_size) / class_element_size(class),
                                   (uint32_t)series, class_element_size(class) / 8};
}

#endif
