#include "analysis/holders/charges.h"

#include <limits.h>
#include <stdlib.h>

#include "base/units.h"

bool charges_create(const struct heap *heap, struct charges *charges, struct error *error)
{
    uint32_t count = heap->object_count;
    *charges = (struct charges){
        .by_object = memory_large((size_t)count + 1, sizeof *charges->by_object),
        .order = memory_large(count, sizeof *charges->order),
        .object_count = count,
        .is_charged = object_set_new(count),
        .is_tied = object_set_new(count),
    };
    while (charges_source_of_root(charges, heap->root_count) >> charges->source_bits)
        charges->source_bits++;
    return (charges->by_object && charges->order && charges->is_charged && charges->is_tied &&
            heap->root_count <= INT32_MAX) ||
           error_no_memory(error);
}

/* A hundred million objects leave room for two million holders. */
bool charges_check(const struct charges *charges, uint32_t holder_count, struct error *error)
{
    return !((uint64_t)holder_count >> (CHAR_BIT * sizeof(struct charge) - charges->source_bits)) ||
           error_set(error,
                     "%s fields and roots are too many to tell apart among %s objects; "
                     "diff and paths still work",
                     units_count(holder_count).text, units_count(charges->object_count).text);
}

void charges_set_aside(struct charges *charges)
{
    charges->by_object = memory_set_aside(charges->by_object);
    charges->order = memory_set_aside(charges->order);
}

void charges_free(struct charges *charges)
{
    memory_large_free(charges->by_object);
    memory_large_free(charges->order);
    memory_large_free(charges->is_charged);
    memory_large_free(charges->is_tied);
    *charges = (struct charges){0};
}
