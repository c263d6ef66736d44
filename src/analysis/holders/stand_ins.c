/* The part of places.h that names a field which no reference leads from. */
#include <string.h>

#include "analysis/holders/places.h"
#include "analysis/references.h"

/* From a thread or a task to a value in its execution context there are no more steps. */
enum { STEPS_TO_AMBIENT_VALUE = 8 };

struct key_search {
    const struct growth *growth;
    uint32_t value, key;
    struct label value_field, key_field;
};

static struct label field_of(const struct key_search *search, const struct ref *ref)
{
    return growth_field_label(search->growth, ref->from_id, ref->slot, FIELD_EXACT);
}

static bool note_value(void *context, const struct ref *ref)
{
    struct key_search *search = context;
    if (ref->to_id == search->value && !*search->value_field.text)
        search->value_field = field_of(search, ref);
    return true;
}

static bool note_key(void *context, const struct ref *ref)
{
    struct key_search *search = context;
    if (!search->key && strcmp(field_of(search, ref).text, search->key_field.text) == 0)
        search->key = ref->to_id;
    return true;
}

/* The object beside `value` in a table: in "_key2" for "_value2", in "[3].key" for "[3].value".
 * The scene has no indexes of elements, so this asks the file. */
static bool find_key_beside(const struct growth *growth, uint32_t table, uint32_t value,
                            uint32_t *key, struct error *error)
{
    static const char word[] = "value";
    struct key_search search = {.growth = growth, .value = value};
    int32_t slot = search_slot_of(growth, value);
    if (!strstr(growth_field_label(growth, table, slot, FIELD_ANY_INDEX).text, word))
        return true;
    if (!references_each(growth->scene.heap, table, note_value, &search, error))
        return false;
    const char *field = search.value_field.text, *at = strstr(field, word);
    if (!at)
        return true;
    search.key_field = label_of("%.*skey%.100s", (int)(at - field), field, at + strlen(word));
    bool ok = references_each(growth->scene.heap, table, note_key, &search, error);
    *key = search.key;
    return ok;
}

/* An AsyncLocal's value lies in the execution context of whatever runs, with the AsyncLocal as its
 * key. The field that people know is the one that has the key. */
static bool find_async_local(const struct places *places, struct place *place, struct error *error)
{
    static const char async_local[] = "System.Threading.AsyncLocal<";
    const struct growth *growth = &places->growth;
    const struct charges *charges = &growth->scene.charges;
    uint32_t id = place->fork ? place->first : 0;
    for (int steps = 0; id && id != place->fork && steps < STEPS_TO_AMBIENT_VALUE; steps++) {
        uint32_t next = places->heaviest[id], key = 0;
        if (!next || growth_class_id(growth, id) == place->cargo.item_class)
            break;
        if (bits_get(growth->scene.ambient, id) && !find_key_beside(growth, id, next, &key, error))
            return false;
        if (key && strncmp(growth_class_name(growth, growth_class_id(growth, key)), async_local,
                           strlen(async_local)) == 0) {
            if (!charges_has(charges, charges_parent(charges, key)))
                place->stand_in = charges_holder(charges, key);
            place->is_async_local = place->stand_in;
            break;
        }
        id = next;
    }
    return true;
}

bool places_find_stand_in(struct places *places, struct place *place, struct error *error)
{
    uint32_t object = charges_parent(&places->growth.scene.charges, place->first);
    if (!object || search_slot_of(&places->growth, place->first) >= SLOT_UNKNOWN)
        return find_async_local(places, place, error);
    /* A weak table's key has no field for its value, so the field that holds the keys serves. */
    place->stand_in = places_nearest_via(places, false, object);
    return true;
}
