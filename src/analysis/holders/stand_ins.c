/* The part of places.h that names a field which no reference leads from. */
#include <stdio.h>
#include <string.h>

#include "analysis/holders/places.h"

/* From a thread or a task to a value in its execution context there are no more steps. */
enum { STEPS_TO_AMBIENT_VALUE = 8 };

/* The object beside `value` in a table: in "_key2" for "_value2", in "[3].key" for "[3].value". */
static uint32_t key_beside(const struct scene *scene, uint32_t table, uint32_t value)
{
    static const char word[] = "value";
    struct label field =
        heap_field_label(scene->heap, table, scene->charges.slots[value], FIELD_EXACT);
    struct label wanted;
    const char *at = strstr(field.text, word);
    if (!at)
        return 0;
    snprintf(wanted.text, sizeof wanted.text, "%.*skey%.100s", (int)(at - field.text), field.text,
             at + strlen(word));
    const struct graph *graph = &scene->graph;
    for (uint32_t ref = graph->first_ref[table]; ref < graph->first_ref[table + 1]; ref++)
        if (strcmp(heap_field_label(scene->heap, table, graph->slots[ref], FIELD_EXACT).text,
                   wanted.text) == 0)
            return graph->targets[ref];
    return 0;
}

/* An AsyncLocal's value lies in the execution context of whatever runs, with the AsyncLocal as its
 * key. The field that people know is the one that has the key. */
static uint32_t find_async_local(const struct places *places, const struct place *place)
{
    static const char async_local[] = "System.Threading.AsyncLocal<";
    const struct scene *scene = &places->growth.scene;
    uint32_t id = place->fork ? place->first : 0;
    for (int steps = 0; id && id != place->fork && steps < STEPS_TO_AMBIENT_VALUE; steps++) {
        uint32_t next = places->heaviest[id];
        if (!next || growth_class_id(&places->growth, id) == place->cargo.item_class)
            break;
        uint32_t key = bits_get(scene->ambient, id) ? key_beside(scene, id, next) : 0;
        if (key && strncmp(heap_class_of(scene->heap, key), async_local, strlen(async_local)) == 0)
            return scene->charges.holders[scene->charges.parents[key]]
                       ? 0
                       : scene->charges.holders[key];
        id = next;
    }
    return 0;
}

void places_find_stand_in(struct places *places, struct place *place)
{
    const struct charges *charges = &places->growth.scene.charges;
    uint32_t object = charges->parents[place->first];
    /* A weak table's key has no field for its value, so the field that holds the keys serves. */
    if (object && charges->slots[place->first] < SLOT_UNKNOWN) {
        place->stand_in = places_nearest_via(places, false, object);
    } else {
        place->stand_in = find_async_local(places, place);
        place->is_async_local = place->stand_in;
    }
}
