#include "analysis/holders/places.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/holders/handovers.h"
#include "analysis/holders/merge.h"

/* The cargo's bytes weigh this much more than others, which decide only where there is no cargo. */
enum { CARGO_WEIGHT = 1024 };

static void weigh_each(const struct places *places, uint64_t *weights)
{
    const struct growth *growth = &places->growth;
    const struct charges *charges = &growth->scene.charges;
    for (uint32_t id = 0; bits_advance(charges->is_charged, charges->object_count, &id);) {
        const struct place *place = &places->by_holder[charges_holder(charges, id)];
        bool is_cargo = growth_class_id(growth, id) == place->cargo.class;
        weights[id] = columns_size_of(&growth->scene.columns, id) * (is_cargo ? CARGO_WEIGHT : 1);
    }
}

/* Gives each object the weight of all that the search found through it. */
static void add_weights_up(struct places *places, uint64_t *weights, uint64_t *totals)
{
    const struct charges *charges = &places->growth.scene.charges;
    for (uint32_t i = charges->count; i-- > 0;) {
        if (i >= PREFETCH_DISTANCE) {
            charges_expect(charges, charges->order[i - PREFETCH_DISTANCE]);
            __builtin_prefetch(&weights[charges->order[i - PREFETCH_DISTANCE]]);
        }
        uint32_t id = charges->order[i], holder = charges_holder(charges, id);
        uint32_t parent = charges_parent(charges, id);
        bool is_first = !charges_has(charges, parent);
        uint32_t *heaviest =
            is_first ? &places->by_holder[holder].first : &places->heaviest[parent];
        *(is_first ? &totals[holder] : &weights[parent]) += weights[id];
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
           class_is_array(growth_class_name(growth, growth_class_id(growth, list)));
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
            search_slot_of(growth, child) >= SLOT_UNKNOWN) {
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
    const struct root *first = &scene->heap->roots[charges_root(&scene->charges, place->first)];
    int size = root_method_size(first);
    uint64_t sum = 0;
    for (size_t i = 0; size && i < scene->heap->root_count; i++) {
        const struct root *root = &scene->heap->roots[i];
        uint32_t id = root->object_id;
        if (charges_holder(&scene->charges, id) == holder &&
            (size_t)charges_root(&scene->charges, id) == i && root_method_size(root) == size &&
            strncmp(root->name, first->name, (size_t)size) == 0)
            sum += weights[id];
    }
    return sum > total / 2;
}

static bool choose_examples(struct places *places, struct error *error)
{
    const struct growth *growth = &places->growth;
    const struct charges *charges = &growth->scene.charges;
    uint64_t *is_below = object_set_new(growth->scene.heap->object_count);
    if (!is_below)
        return error_no_memory(error);
    for (uint32_t i = 0; i < charges->count; i++) {
        if (charges->count - i > PREFETCH_DISTANCE)
            charges_expect(charges, charges->order[i + PREFETCH_DISTANCE]);
        uint32_t id = charges->order[i];
        struct place *place = &places->by_holder[charges_holder(charges, id)];
        if (id != place->first && !bits_get(is_below, charges_parent(charges, id)))
            continue;
        bits_set(is_below, id);
        if (!place->example || (growth_class_id(growth, id) == place->cargo.class &&
                                growth_class_id(growth, place->example) != place->cargo.class))
            place->example = id;
    }
    memory_large_free(is_below);
    return true;
}

static bool place_by_weight(struct places *places, uint64_t *weights, uint64_t *totals,
                            struct error *error)
{
    struct growth *growth = &places->growth;
    uint32_t count = growth_holder_count(growth);
    for (uint32_t holder = 1; holder <= count; holder++)
        places->by_holder[holder].cargo = cargo_of(growth, holder);
    weigh_each(places, weights);
    growth_set_aside(growth);
    add_weights_up(places, weights, totals);
    growth_set_aside(growth);
    for (uint32_t holder = 1; holder <= count; holder++) {
        descend(places, holder, weights, totals[holder]);
        places->by_holder[holder].is_in_one_method =
            is_in_one_method(places, holder, weights, totals[holder]);
        if (!places_find_stand_in(places, &places->by_holder[holder], error))
            return false;
    }
    return true;
}

/* Before a step that adds so many bytes an object. */
static bool make_room(struct places *places, uint64_t bytes, struct error *error)
{
    uint64_t count = places->growth.scene.columns.object_count;
    growth_set_aside(&places->growth);
    return memory_plan(bytes * count, count, error);
}

static bool place_holders(struct places *places, struct error *error)
{
    if (!make_room(places, sizeof(uint64_t) + sizeof *places->heaviest, error))
        return false;
    size_t limit = (size_t)places->growth.scene.columns.object_count + 1;
    size_t holder_limit = (size_t)growth_holder_count(&places->growth) + 1;
    uint64_t *weights = memory_large(limit, sizeof *weights);
    uint64_t *totals = memory_array(holder_limit, sizeof *totals);
    places->heaviest = memory_large(limit, sizeof *places->heaviest);
    places->by_holder = memory_array(holder_limit, sizeof *places->by_holder);
    bool ok = weights && totals && places->heaviest && places->by_holder
                  ? place_by_weight(places, weights, totals, error)
                  : error_no_memory(error);
    memory_large_free(weights);
    free(totals);
    return ok && choose_examples(places, error);
}

static bool find_vias(struct places *places, bool must_be_own, struct error *error)
{
    return make_room(places, SEARCH_PER_OBJECT, error) &&
           search_vias(&places->growth, must_be_own ? CLASS_OWN : CLASS_THIRD_PARTY,
                       &places->vias[must_be_own], error);
}

bool places_find(const struct leak_input *inputs, size_t input_count, int64_t min_growth,
                 struct places *places, struct error *error)
{
    *places = (struct places){0};
    struct growth *growth = &places->growth;
    return growth_measure(inputs, input_count, growth, error) && handovers_merge(growth, error) &&
           find_vias(places, false, error) &&
           holders_merge(growth, &places->vias[0], min_growth, error) &&
           find_vias(places, true, error) && place_holders(places, error);
}

bool places_open_paths(struct places *places, struct error *error)
{
    growth_set_aside(&places->growth);
    places->heaviest = memory_set_aside(places->heaviest);
    return heap_analyse(places->growth.scene.heap, HEAP_OBJECTS, error);
}

void places_free(struct places *places)
{
    growth_free(&places->growth);
    free(places->by_holder);
    memory_large_free(places->heaviest);
    free(places->vias[0].items);
    free(places->vias[1].items);
}
