#include "agent/coreclr/snapshot/known_classes.h"

#include "agent/coreclr/snapshot/calls.h"
#include "agent/coreclr/snapshot/object_values.h"

static void book(struct census *census, uint32_t number, struct tally tally)
{
    struct known_classes *known = (struct known_classes *)census;
    if (number) {
        known->walk->tallies[number].count += tally.count;
        known->walk->tallies[number].bytes += tally.bytes;
    } else {
        known->free_bytes += tally.bytes;
    }
    walk_skip_ahead(known->walk, (uint32_t)tally.count);
}

struct known_classes *known_classes_create(struct walk *walk, struct com_object *info)
{
    struct known_classes *known = agent_map(sizeof *known);
    if (!known)
        return NULL;
    agent_prefault(known, sizeof *known);
    known->census = (struct census){known->entries, known->numbers, CACHE_LARGE, book};
    known->walk = walk;
    known->info = info;
    return known;
}

void known_classes_destroy(struct known_classes *known)
{
    agent_unmap(known, sizeof *known);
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

void known_classes_learn(struct known_classes *known, const struct method_table *class,
                         uint32_t number)
{
    struct known_class *entry = census_learn(&known->census, class, number);
    if (entry && known->walk->request.flags & TAKE_VALUES)
        entry->form = object_values_form(known->walk, known->info, class, number);
    else if (entry && known->walk->request.flags & TAKE_FULL)
        entry->form = find_form(known->walk, class, number);
    if (entry && known->calls)
        calls_claim_class(known->calls, (uintptr_t) class, number, &entry->form);
}
