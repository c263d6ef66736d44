#include "analysis/holders/makers.h"

#include <string.h>

struct search {
    const struct growth *growth;
    struct birthplaces *birthplaces;
    int64_t since_ns;
    uint32_t holder;
};

/* Or 0, if the sample is no part of the holder's growth. */
static uint32_t class_of_sample(const struct search *search, uint32_t number)
{
    const struct growth *growth = search->growth;
    const struct birthplace_sample *sample = &search->birthplaces->samples[number];
    uint32_t holder = charges_holder(&growth->scene.charges, sample->object_id);
    while (holder && growth->holders[holder].merged_into)
        holder = growth->holders[holder].merged_into;
    return holder == search->holder && sample->time_ns >= search->since_ns
               ? growth_class_id(growth, sample->object_id)
               : 0;
}

static struct sample_set samples_of(const struct search *search, uint32_t class)
{
    struct sample_set set = {0};
    for (uint32_t i = 1; class && i <= search->birthplaces->count; i++)
        if (class_of_sample(search, i) == class)
            sample_set_add(search->birthplaces, &set, i);
    return set;
}

/* Of the sampled classes that multiply there too, the nearest to the holder; or 0. A table's array
 * is replaced and does not multiply, so the line that happened to resize it is not blamed. */
static uint32_t nearest_companion(const struct search *search)
{
    const struct growth *growth = search->growth;
    const struct tally *nearest = NULL;
    for (uint32_t i = 1; i <= search->birthplaces->count; i++) {
        uint32_t class = class_of_sample(search, i);
        const struct tally *tally = class ? growth_tally(growth, search->holder, class) : NULL;
        if (tally && (!nearest || tally->first_place < nearest->first_place) &&
            cargo_multiplies(growth, search->holder, class))
            nearest = tally;
    }
    return nearest ? nearest->class : 0;
}

bool makers_find(const struct growth *growth, struct birthplaces *birthplaces, int64_t since_ns,
                 uint32_t holder, struct cargo cargo, struct leak_suspect *suspect,
                 struct error *error)
{
    const struct search search = {growth, birthplaces, since_ns, holder};
    struct sample_set set = samples_of(&search, cargo.class);
    uint32_t companion = set.first ? 0 : nearest_companion(&search);
    if (companion) {
        set = samples_of(&search, companion);
        suspect->birthplace_class = strdup(growth_class_name(growth, companion));
        if (!suspect->birthplace_class)
            return error_no_memory(error);
    }
    return birthplace_of(birthplaces, set, &suspect->birthplace, error);
}
