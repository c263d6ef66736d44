/* The part of places.h that puts a place into words. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/holders/places.h"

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
    return charges_parent(&places->growth.scene.charges, places->by_holder[holder].first);
}

void places_name(const struct places *places, uint32_t holder, struct holder_name *name)
{
    const struct scene *scene = &places->growth.scene;
    const struct place *place = &places->by_holder[holder];
    uint32_t object = holding_object(places, holder);
    int32_t slot = search_slot_of(&places->growth, place->first);
    name_key(&places->growth, place->stand_in ? place->stand_in : holder, name);
    if (place->is_deeper && !place->stand_in) {
        struct label field = heap_field_label(scene->heap, object, slot, FIELD_ANY_INDEX);
        set_name(name, *field.text ? NAME_FIELD : NAME_TARGET, heap_class_of(scene->heap, object),
                 *field.text ? field.text : heap_class_of(scene->heap, place->first));
    } else if (name->form == NAME_ROOT && place->fork && !object) {
        name->member = slot == VIA_NO_ROOT ? (struct label){"a stack or handle"}
                                           : root_label(&scene->heap->roots[slot]);
    } else if (name->form == NAME_ROOT && place->is_in_one_method) {
        struct root root = scene->heap->roots[slot];
        struct label method = label_of("%.*s", root_method_size(&root), root.name);
        root.name = method.text;
        name->member = root_label(&root);
    }
}

bool places_is_users(const struct places *places, uint32_t holder)
{
    const struct growth *growth = &places->growth;
    const struct place *place = &places->by_holder[holder];
    if (place->stand_in || !place->is_deeper)
        return holder_is_users(growth, place->stand_in ? place->stand_in : holder);
    return class_kind_is_user(growth_class_of(growth, holding_object(places, holder))->kind);
}

void places_name_via(const struct places *places, uint32_t holder, struct holder_name *name)
{
    const struct growth *growth = &places->growth;
    uint32_t object = holding_object(places, holder), via = 0;
    if (object && !places->by_holder[holder].stand_in) {
        const struct growth_class *class = growth_class_of(growth, object);
        bool is_own = class->kind == CLASS_OWN || class->kind == CLASS_GENERATED;
        if (!is_own || (class->kind == CLASS_OWN && !class->is_single))
            via = places_nearest_via(places, class->kind == CLASS_THIRD_PARTY, object);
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
        bool is_charged = true;
        for (uint32_t id = last, left = count; id;) {
            is_charged = is_charged && charges_has(&scene->charges, id);
            if (hops)
                hops[--left] = (struct hop){id, is_charged ? search_slot_of(&places->growth, id)
                                                           : scene->heap->paths.via[id]};
            else
                count++;
            id = !to_root && id == top ? 0
                 : is_charged          ? charges_parent(&scene->charges, id)
                                       : scene->heap->paths.parents[id];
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

static void note_chain(const struct places *places, uint32_t first, struct leak_suspect *suspect)
{
    enum { SHORTEST_CHAIN = 16 };
    const struct growth *growth = &places->growth;
    const struct columns *columns = &growth->scene.columns;
    int length = 1;
    /* The first link may be the way into the chain, so a later one gives the field. */
    uint32_t link = first;
    for (uint32_t id = places->heaviest[first];
         id && length < SHORTEST_CHAIN &&
         growth_class_of(growth, id) == growth_class_of(growth, first);
         id = places->heaviest[id], length++)
        link = charges_parent(&growth->scene.charges, id);
    suspect->is_chain =
        length == SHORTEST_CHAIN && growth_class_of(growth, first)->kind > CLASS_PLUMBING;
    for (struct ref_range refs = columns_refs(columns, link);
         suspect->is_chain && refs.at < refs.end; refs.at++) {
        struct label field = heap_field_label(growth->scene.heap, link,
                                              columns_slot(columns, refs.at), FIELD_ANY_INDEX);
        /* Of several fields that lead to the next, a property is the one that people know. */
        if (columns->targets[refs.at] == places->heaviest[link] &&
            (!*suspect->chain_field.text || strstr(field.text, "k__BackingField")))
            suspect->chain_field = field;
    }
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
    suspect->are_longer = place->cargo.vessel_class && !place->cargo.more_items;
    suspect->holds_load_contexts = cargo_more_contexts(growth, holder) > 0;
    if (!place->example)
        return true;

    note_chain(places, place->example, suspect);
    suspect->is_async_local = place->is_async_local;
    uint32_t branch = place->fork ? places->heaviest[place->fork] : place->first;
    uint32_t end = branch ? branch : place->fork;
    suspect->has_more_entries =
        !branch || cargo_multiplies(growth, holder, growth_class_id(growth, branch));
    return find_path(places, holder, place->example, true, &suspect->path, error) &&
           find_path(places, holder, end, false, &suspect->trunk, error) &&
           table_keys_find(growth->scene.heap, &suspect->trunk, &suspect->keys, error);
}
