/* Plain loads from this process, for the loops that cannot afford a checked read. Only for an
 * address that the runtime gave, or that lies in a range that it vouched for. Each walk checks the
 * reading against the API, for every class that it meets. */
#ifndef HEAPDB_CORECLR_OWN_OBJECTS_H
#define HEAPDB_CORECLR_OWN_OBJECTS_H

#include "clr/object.h"

static inline const void *pointer_to(uintptr_t address)
{
    return (const void *)address;
}

static inline uintptr_t word_at(uintptr_t address)
{
    return *(const uintptr_t *)pointer_to(address);
}

static inline const struct method_table *class_at(uintptr_t class)
{
    return pointer_to(class);
}

/* Objects are read in address order, but too slowly for the processor to fetch ahead by itself. */
static inline void prefetch_objects_after(uintptr_t object)
{
    enum { PREFETCH_DISTANCE = 2048 };
    __builtin_prefetch(pointer_to(object + PREFETCH_DISTANCE));
}

static inline const struct method_table *object_class(uintptr_t object)
{
    return class_at(word_at(object) & ~(uintptr_t)7);
}

static inline uint32_t object_element_count(uintptr_t object)
{
    return *(const uint32_t *)pointer_to(object + ELEMENT_COUNT_OFFSET);
}

/* The count is read in any case, as that is cheaper than a branch. */
static inline uint64_t object_size(uintptr_t object, const struct method_table *class)
{
    return class_instance_size(class, object_element_count(object));
}

#endif
