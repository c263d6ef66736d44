#include "agent/coreclr/snapshot/known_classes.h"

struct known_classes *known_classes_create(void)
{
    struct known_classes *known = agent_map(sizeof *known);
    if (!known)
        return NULL;
    agent_prefault(known, sizeof *known);
    /* Or it would serve an object that has no class. */
    known_class_entry(known, 0)->class = UINTPTR_MAX;
    return known;
}

void known_classes_destroy(struct known_classes *known)
{
    agent_unmap(known, sizeof *known);
}

void known_classes_settle(struct known_classes *known, struct walk *walk, struct known_class *entry)
{
    uint32_t number = known_class_number(known, entry);
    if (number) {
        walk->tallies[number].count += entry->count;
        walk->tallies[number].bytes += entry->bytes;
    } else {
        known->free_bytes += entry->bytes;
    }
    walk_skip_ahead(walk, entry->count);
    entry->count = 0;
    entry->bytes = 0;
}

void known_classes_settle_all(struct known_classes *known, struct walk *walk)
{
    for (struct known_class *entry = known->entries; entry < known->entries + KNOWN_CLASSES;
         entry++)
        if (entry->count)
            known_classes_settle(known, walk, entry);
}

static bool mark_slot(void *slots, uint64_t offset)
{
    if (offset / 8 >= SHAPE_SLOTS)
        return false;
    *(uint32_t *)slots |= 1U << offset / 8;
    return true;
}

static struct usual_form find_form(struct walk *walk, const struct method_table *class,
                                   uint32_t number)
{
    uint32_t slots = 0;
    if (class_element_size(class)) {
        bool has_text = (walk->request.flags & TAKE_STRINGS) && class_is_string(class);
        if (!has_text && !(class->flags & HAS_REFERENCES))
            return walk_plain_form(number);
    } else if (class_visit_references(class, class->base_size, mark_slot, &slots)) {
        return walk_declare_shape(walk, number, reported_size(class->base_size), slots);
    }
    return (struct usual_form){0};
}

void known_classes_learn(struct known_classes *known, struct walk *walk,
                         const struct method_table *class, uint32_t number)
{
    struct known_class *entry = known_class_entry(known, (uintptr_t) class);
    if (class->base_size > UINT16_MAX)
        return;
    known_classes_settle(known, walk, entry);
    known->numbers[entry - known->entries] = number;
    *entry = (struct known_class){.class = (uintptr_t) class,
                                  .base_size = (uint16_t) class->base_size,
                                  .element_size = (uint16_t)class_element_size(class)};
    if (walk->request.flags & TAKE_FULL)
        entry->form = find_form(walk, class, number);
}
