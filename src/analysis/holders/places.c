#include "analysis/holders/places.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/holders/handovers.h"
#include "analysis/holders/merge.h"
#include "analysis/holders/search.h"

/* The cargo's bytes weigh this much more than others, which decide only where there is no cargo. */
enum { CARGO_WEIGHT = 1024 };

static bool is_first_under_holder(const struct charges *charges, uint32_t id)
{
    return charges->holders[charges->parents[id]] != charges->holders[id];
}

/* Gives each object the weight of all that the search found through it. */
static void weigh(struct places *places, uint64_t *weights, uint64_t *totals)
{
    const struct growth *growth = &places->growth;
    const struct charges *charges = &growth->scene.charges;
    for (uint32_t i = charges->count; i-- > 0;) {
        uint32_t id = charges->order[i], holder = charges->holders[id];
        struct place *place = &places->by_holder[holder];
        bool is_cargo = growth_class_id(growth, id) == place->cargo.class;
        weights[id] += heap_size_of(growth->scene.heap, id) * (is_cargo ? CARGO_WEIGHT : 1);
        bool is_first = is_first_under_holder(charges, id);
        uint32_t *heaviest = is_first ? &place->first : &places->heaviest[charges->parents[id]];
        *(is_first ? &totals[holder] : &weights[charges->parents[id]]) += weights[id];
        if (weights[id] >= weights[*heaviest])
            *heaviest = id;
    }
}

/* Whether the object has an event with a list of subscribers, and its cargo lies in that. */
static bool has_event(const struct places *places, uint32_t id)
{
    const struct growth *growth = &places->growth;
    uint32_t child = places->heaviest[id], list = places->heaviest[child];
    return child && list && growth_class_of(growth, id)->kind == CLASS_PLUMBING &&
           !growth_class_of(growth, id)->is_delegate &&
           growth_class_of(growth, child)->is_delegate &&
           class_is_array(heap_class_of(growth->scene.heap, list));
}

/* The heaviest of the cargo's vessels, which stands for them all; or 0. */
static uint32_t heaviest_vessel(const struct places *places, const struct place *place)
{
    uint32_t id = place->cargo.vessel_class ? place->first : 0;
    while (id && growth_class_id(&places->growth, id) != place->cargo.vessel_class)
        id = places->heaviest[id];
    return id;
}

/* A class whose count rises elsewhere is no owner, but its one instance here may be the holder. */
static void descend(struct places *places, uint32_t holder, const uint64_t *weights, uint64_t total)
{
    const struct growth *growth = &places->growth;
    struct place *place = &places->by_holder[holder];
    bool is_among_items = false, is_users = holder_is_users(growth, holder);
    uint32_t vessel = heaviest_vessel(places, place);
    total = vessel ? weights[vessel] : total;
    for (uint32_t id = vessel ? vessel : place->first; id && weights[id] > total / 2;
         id = places->heaviest[id]) {
        uint32_t class = growth_class_id(growth, id), child = places->heaviest[id];
        place->fork = id;
        if (growth->classes[class].kind <= CLASS_PLUMBING && (is_users || !has_event(places, id)))
            continue;
        is_among_items |= id != vessel &&
                          (class == place->cargo.class || cargo_multiplies(growth, holder, class));
        if (!is_among_items && weights[child] > total / 2 &&
            growth->scene.charges.slots[child] >= SLOT_UNKNOWN) {
            place->first = child;
            place->is_deeper = true;
        }
    }
}

/* Threads that pile up each have a root of their own, and are known by where they wait. */
static bool is_in_one_method(const struct places *places, uint32_t holder, const uint64_t *weights,
                             uint64_t total)
{
    const struct scene *scene = &places->growth.scene;
    const struct place *place = &places->by_holder[holder];
    if (places->growth.holders[holder].key.kind != ROOT_STACK || !place->first || place->fork)
        return false;
    const struct root *first = &scene->heap->roots[scene->charges.slots[place->first]];
    int size = root_method_size(first);
    uint64_t sum = 0;
    for (size_t i = 0; size && i < scene->heap->root_count; i++) {
        const struct root *root = &scene->heap->roots[i];
        uint32_t id = root->object_id;
        if (scene->charges.holders[id] == holder && !scene->charges.parents[id] &&
            (size_t)scene->charges.slots[id] == i && root_method_size(root) == size &&
            strncmp(root->name, first->name, (size_t)size) == 0)
            sum += weights[id];
    }
    return sum > total / 2;
}

static bool choose_examples(struct places *places, struct error *error)
{
    const struct growth *growth = &places->growth;
    const struct charges *charges = &growth->scene.charges;
    uint64_t *is_below = bits_new(growth->scene.heap->object_count);
    if (!is_below)
        return error_no_memory(error);
    for (uint32_t i = 0; i < charges->count; i++) {
        uint32_t id = charges->order[i];
        struct place *place = &places->by_holder[charges->holders[id]];
        if (id != place->first && !bits_get(is_below, charges->parents[id]))
            continue;
        bits_set(is_below, id);
        if (!place->example || (growth_class_id(growth, id) == place->cargo.class &&
                                growth_class_id(growth, place->example) != place->cargo.class))
            place->example = id;
    }
    free(is_below);
    return true;
}

static bool place_holders(struct places *places, struct error *error)
{
    const struct growth *growth = &places->growth;
    size_t limit = (size_t)growth->scene.heap->object_count + 1;
    uint32_t count = growth_holder_count(growth);
    uint64_t *weights = memory_array(limit, sizeof *weights);
    uint64_t *totals = memory_array((size_t)count + 1, sizeof *totals);
    places->heaviest = memory_array(limit, sizeof *places->heaviest);
    places->by_holder = memory_array((size_t)count + 1, sizeof *places->by_holder);
    bool has_memory = weights && totals && places->heaviest && places->by_holder;
    if (has_memory) {
        for (uint32_t holder = 1; holder <= count; holder++)
            places->by_holder[holder].cargo = cargo_of(growth, holder);
        weigh(places, weights, totals);
        for (uint32_t holder = 1; holder <= count; holder++) {
            descend(places, holder, weights, totals[holder]);
            places->by_holder[holder].is_in_one_method =
                is_in_one_method(places, holder, weights, totals[holder]);
            places_find_stand_in(places, &places->by_holder[holder]);
        }
    }
    free(weights);
    free(totals);
    return has_memory ? choose_examples(places, error) : error_no_memory(error);
}

bool places_find(const struct leak_input *inputs, size_t input_count, int64_t min_growth,
                 struct places *places, struct error *error)
{
    *places = (struct places){0};
    struct growth *growth = &places->growth;
    return growth_measure(inputs, input_count, growth, error) && handovers_merge(growth, error) &&
           search_vias(growth, CLASS_THIRD_PARTY, &places->vias[0], error) &&
           holders_merge(growth, &places->vias[0], min_growth, error) &&
           search_vias(growth, CLASS_OWN, &places->vias[1], error) && place_holders(places, error);
}

void places_free(struct places *places)
{
    growth_free(&places->growth);
    free(places->by_holder);
    free(places->heaviest);
    charges_free(&places->vias[0]);
    charges_free(&places->vias[1]);
}
