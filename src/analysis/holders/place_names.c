/* The part of places.h that puts a place into words. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/holders/places.h"
#include "analysis/references.h"

static void set_name(struct holder_name *name, enum holder_form form, const char *class,
                     const char *member)
{
    name->form = form;
    snprintf(name->class.text, sizeof name->class.text, "%s", class);
    snprintf(name->member.text, sizeof name->member.text, "%s", member);
}

static void name_key(const struct growth *growth, uint32_t holder, struct holder_name *name)
{
    struct holder_key key = growth->holders[holder].key;
    const char *class = growth_class_name(growth, key.class), *text = growth_text(growth, key.name);
    if (key.kind < ROOT_KIND_COUNT) {
        const struct root root = {.kind = key.kind, .name = *text ? text : NULL};
        set_name(name, root.name ? NAME_STATIC : NAME_ROOT, class, root_label(&root).text);
    } else if (key.kind == HOLDER_UNREACHED) {
        set_name(name, NAME_ROOT, "", unreached_label(&(struct snapshot){0}));
    } else {
        set_name(name,
                 key.kind == HOLDER_FIELD           ? NAME_FIELD
                 : key.kind == HOLDER_UNNAMED_FIELD ? NAME_TARGET
                                                    : NAME_INSTANCES,
                 class, text);
    }
}

/* The object that has the place's field; 0 under a root. */
static uint32_t holding_object(const struct places *places, uint32_t holder)
{
    return places->growth.scene.charges.parents[places->by_holder[holder].first];
}

static uint32_t nearest_via(const struct places *places, bool must_be_own, uint32_t object)
{
    const struct charges *vias = &places->vias[must_be_own];
    return bits_get(vias->is_tied, object) ? 0 : vias->holders[object];
}

/* A weak table's key has no field for its value, so the field that holds the keys stands in. */
static uint32_t stand_in(const struct places *places, uint32_t holder)
{
    const struct place *place = &places->by_holder[holder];
    uint32_t object = holding_object(places, holder);
    bool has_no_field = object && places->growth.scene.charges.slots[place->first] < SLOT_UNKNOWN;
    return has_no_field ? nearest_via(places, false, object) : 0;
}

void places_name(const struct places *places, uint32_t holder, struct holder_name *name)
{
    const struct scene *scene = &places->growth.scene;
    const struct place *place = &places->by_holder[holder];
    uint32_t object = holding_object(places, holder), other = stand_in(places, holder);
    int32_t slot = scene->charges.slots[place->first];
    name_key(&places->growth, other ? other : holder, name);
    if (place->is_deeper) {
        struct label field = heap_field_label(scene->heap, object, slot, FIELD_ANY_INDEX);
        set_name(name, *field.text ? NAME_FIELD : NAME_TARGET, heap_class_of(scene->heap, object),
                 *field.text ? field.text : heap_class_of(scene->heap, place->first));
    } else if (name->form == NAME_ROOT && place->fork) {
        name->member = slot == VIA_NO_ROOT ? (struct label){"a stack or handle"}
                                           : root_label(&scene->heap->roots[slot]);
    }
}

bool places_is_users(const struct places *places, uint32_t holder)
{
    const struct growth *growth = &places->growth;
    return places->by_holder[holder].is_deeper
               ? class_kind_is_user(growth_class_of(growth, holding_object(places, holder))->kind)
               : holder_is_users(growth, holder);
}

void places_name_via(const struct places *places, uint32_t holder, struct holder_name *name)
{
    const struct growth *growth = &places->growth;
    uint32_t object = holding_object(places, holder), via = 0;
    if (object && !stand_in(places, holder)) {
        const struct growth_class *class = growth_class_of(growth, object);
        bool is_own = class->kind == CLASS_OWN || class->kind == CLASS_GENERATED;
        if (!is_own || (class->kind == CLASS_OWN && !class->is_single))
            via = nearest_via(places, class->kind == CLASS_THIRD_PARTY, object);
    }
    *name = (struct holder_name){0};
    if (via)
        name_key(growth, via, name);
}

/* The hops that end at `last`, through the search's tree. They go up to the object that has the
 * field, or with `to_root` on from there through the heap's own tree. */
static bool find_path(const struct places *places, uint32_t holder, uint32_t last, bool to_root,
                      struct path *path, struct error *error)
{
    const struct scene *scene = &places->growth.scene;
    uint32_t top = holding_object(places, holder), count = 0;
    struct hop *hops = NULL;
    for (int pass = 0; pass < 2; pass++) {
        const uint32_t *parents = scene->charges.parents;
        const int32_t *slots = scene->charges.slots;
        for (uint32_t id = last, left = count; id; id = !to_root && id == top ? 0 : parents[id]) {
            if (!scene->charges.holders[id]) {
                parents = scene->heap->paths.parents;
                slots = scene->heap->paths.via;
            }
            if (hops)
                hops[--left] = (struct hop){id, slots[id]};
            else
                count++;
        }
        if (!hops && !(hops = memory_array(count, sizeof *hops)))
            return error_no_memory(error);
    }
    bool has_root = (to_root || !top) && hops[0].slot != VIA_NO_ROOT;
    bool ok = path_from_hops(scene->heap, has_root ? &scene->heap->roots[hops[0].slot] : NULL, hops,
                             count, FIELD_ANY_INDEX, path, error);
    path->owner_id = top;
    free(hops);
    return ok;
}

struct link {
    const struct heap *heap;
    uint32_t from, to;
    struct label *field;
};

/* Of several fields that lead to the next object, a property is the one that people know. */
static bool name_link(void *context, const struct ref *ref)
{
    struct link *link = context;
    struct label field = heap_field_label(link->heap, link->from, ref->slot, FIELD_ANY_INDEX);
    if (ref->to_id == link->to && (!*link->field->text || strstr(field.text, "k__BackingField")))
        *link->field = field;
    return true;
}

static bool note_chain(const struct places *places, uint32_t holder, struct leak_suspect *suspect,
                       struct error *error)
{
    const struct growth *growth = &places->growth;
    uint32_t first = places->by_holder[holder].example;
    struct link link = {growth->scene.heap, first, places->heaviest[first], &suspect->chain_field};
    suspect->is_chain = link.to && growth_class_of(growth, first)->kind > CLASS_PLUMBING &&
                        growth_class_id(growth, link.to) == growth_class_id(growth, first);
    if (suspect->is_chain && !references_each(link.heap, first, name_link, &link, error))
        return false;
    /* The framework's root holds only the newest, as it should: the link keeps the rest. */
    if (*suspect->chain_field.text && !holding_object(places, holder) &&
        !places_is_users(places, holder))
        set_name(&suspect->holder, NAME_FIELD, heap_class_of(link.heap, first),
                 suspect->chain_field.text);
    return true;
}

bool places_describe(const struct places *places, uint32_t holder, struct leak_suspect *suspect,
                     struct error *error)
{
    const struct growth *growth = &places->growth;
    const struct place *place = &places->by_holder[holder];
    places_name(places, holder, &suspect->holder);
    places_name_via(places, holder, &suspect->via);
    if (growth->holders[holder].also)
        name_key(growth, growth->holders[holder].also, &suspect->also);
    suspect->holds_load_contexts = cargo_more_contexts(growth, holder) > 0;
    if (!place->example)
        return true;

    if (!note_chain(places, holder, suspect, error))
        return false;
    uint32_t branch = place->fork ? places->heaviest[place->fork] : place->first;
    uint32_t end = branch ? branch : place->fork;
    suspect->has_more_entries =
        !branch || cargo_multiplies(growth, holder, growth_class_id(growth, branch));
    return find_path(places, holder, place->example, true, &suspect->path, error) &&
           find_path(places, holder, end, false, &suspect->trunk, error);
}
