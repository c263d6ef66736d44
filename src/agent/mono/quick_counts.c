#include "agent/mono/quick_counts.h"

void quick_counts_add_slowly(const struct heap_classes *classes, struct tally *tallies,
                             MonoObject *object)
{
    struct quick_counts *counts = classes->quick_counts;
    uint32_t number = heap_count(*classes, tallies, object);
    const struct shape *shape = &classes->shapes[number];
    uintptr_t vtable = *(const uintptr_t *)object;
    struct quick_count *entry = quick_count_of(counts, vtable);
    if (shape->element_size || shape->kind != SHAPE_PLAIN || entry->vtable || !number)
        return;
    entry->vtable = vtable;
    counts->taken[counts->taken_count].entry = (uint32_t)(entry - counts->entries);
    counts->taken[counts->taken_count++].class_number = number;
}

void quick_counts_settle(const struct heap_classes *classes, struct tally *tallies)
{
    struct quick_counts *counts = classes->quick_counts;
    for (uint32_t i = 0; i < counts->taken_count; i++) {
        struct quick_count *entry = &counts->entries[counts->taken[i].entry];
        uint32_t number = counts->taken[i].class_number;
        tallies[number].count += entry->count;
        tallies[number].bytes += entry->count * classes->shapes[number].base_size;
        *entry = (struct quick_count){0};
    }
    counts->taken_count = 0;
}
