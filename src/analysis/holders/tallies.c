#include "analysis/holders/tallies.h"

#include <stdlib.h>

enum { RECENT_SUMS = 8192 };

/* What has not been added to a tally yet. A tally is large, and takes a hash table to find. */
struct sum {
    uint32_t holder, class_id, tally;
    uint32_t count, first_place, ambient_count, young_count;
    int64_t bytes, ambient_bytes, heaviest, bytes_below;
};

struct adder {
    struct growth *growth;
    size_t at;
    bool is_last;
    struct sum *sums; /* by holder and class id */
    struct error *error;
};

static void hand_in(const struct adder *adder, const struct sum *sum)
{
    if (!sum->tally)
        return;
    size_t at = adder->at;
    struct tally *tally = &adder->growth->tallies[sum->tally];
    struct holder *holder = &adder->growth->holders[sum->holder];
    tally->bytes[at] += sum->bytes;
    tally->counts[at] += sum->count;
    if (sum->heaviest > tally->heaviest[at])
        tally->heaviest[at] = sum->heaviest;
    holder->bytes[at] += sum->bytes;
    holder->counts[at] += sum->count;
    holder->ambient_bytes[at] += sum->ambient_bytes;
    if (!adder->is_last)
        return;
    if (sum->first_place < tally->first_place)
        tally->first_place = sum->first_place;
    tally->ambient_count += sum->ambient_count;
    tally->young_count += sum->young_count;
    tally->bytes_below += sum->bytes_below;
}

static bool start_sum(const struct adder *adder, struct sum *sum, uint32_t holder,
                      uint32_t class_id)
{
    struct growth *growth = adder->growth;
    hand_in(adder, sum);
    *sum = (struct sum){
        .holder = holder,
        .class_id = class_id,
        .tally = growth_tally_id(growth, holder, growth->scene.classes[class_id], adder->error),
        .first_place = UINT32_MAX};
    return sum->tally;
}

/* NULL on failure. */
static inline __attribute__((always_inline)) struct sum *add_object(const struct adder *adder,
                                                                    const struct scene *scene,
                                                                    uint32_t id, uint32_t holder,
                                                                    int64_t size)
{
    uint32_t class_id = columns_class_id(&scene->columns, id);
    struct sum *sum = &adder->sums[(class_id + 509 * holder) % RECENT_SUMS];
    if ((sum->holder != holder || sum->class_id != class_id) &&
        !start_sum(adder, sum, holder, class_id))
        return NULL;
    sum->bytes += size;
    sum->count++;
    if (bits_get(scene->standing.conservative, id))
        adder->growth->holders[holder].conservative_bytes[adder->at] += size;
    if (adder->is_last)
        sum->young_count += bits_get(scene->columns.young, id);
    return sum;
}

/* Backwards, so that all below an object is known by its turn. */
static bool add_charged(const struct adder *adder, int64_t *below)
{
    const struct scene scene = adder->growth->scene;
    const struct charges *charges = &scene.charges;
    for (uint32_t place = charges->count; place-- > 0;) {
        if (place >= PREFETCH_DISTANCE) {
            uint32_t later = charges->order[place - PREFETCH_DISTANCE];
            charges_expect(charges, later);
            __builtin_prefetch(&scene.columns.objects[later]);
            __builtin_prefetch(&below[later]);
        }
        uint32_t id = charges->order[place], parent = charges_parent(charges, id);
        int64_t size = (int64_t)columns_size_of(&scene.columns, id), weight = below[id] + size;
        struct sum *sum = add_object(adder, &scene, id, charges_holder(charges, id), size);
        if (!sum)
            return false;
        if (charges_has(charges, parent))
            below[parent] += weight;
        sum->first_place = place;
        sum->bytes_below += weight;
        sum->heaviest = weight > sum->heaviest ? weight : sum->heaviest;
        if (bits_get(scene.ambient, id)) {
            sum->ambient_count++;
            sum->ambient_bytes += size;
        }
    }
    return true;
}

/* The owners, and what may be garbage. */
static bool add_uncharged(const struct adder *adder)
{
    struct growth *growth = adder->growth;
    const struct scene scene = growth->scene;
    uint32_t unreached = 0, count = scene.columns.object_count;
    for (uint32_t word = 0; word <= count / 64; word++) {
        uint64_t alive = scene.standing.alive[word];
        uint64_t undecided = growth->is_complete ? 0 : ~scene.standing.immortal[word];
        for (uint64_t left = (alive | undecided) & ~scene.charges.is_charged[word]; left;
             left &= left - 1) {
            uint32_t id = word * 64 + (uint32_t)__builtin_ctzll(left);
            if (id == 0 || id > count)
                continue;
            bool is_alive = alive >> id % 64 & 1;
            uint32_t class = is_alive ? scene.classes[columns_class_id(&scene.columns, id)] : 0;
            uint32_t *holder = is_alive ? &growth->classes[class].instances_holder : &unreached;
            if (!*holder) {
                struct holder_key key = {.kind = is_alive ? HOLDER_INSTANCES : HOLDER_UNREACHED,
                                         .class = class};
                *holder = growth_holder_id(growth, key, adder->error);
            }
            int64_t size = (int64_t)columns_size_of(&scene.columns, id);
            if (!*holder || !add_object(adder, &scene, id, *holder, size))
                return false;
        }
    }
    return true;
}

bool tallies_add_up(struct growth *growth, size_t at, struct error *error)
{
    const struct adder adder = {.growth = growth,
                                .at = at,
                                .is_last = at + 1 == growth->snapshot_count,
                                .sums = memory_array(RECENT_SUMS, sizeof *adder.sums),
                                .error = error};
    int64_t *below = memory_large((size_t)growth->scene.columns.object_count + 1, sizeof *below);
    bool ok = adder.sums && below ? add_charged(&adder, below) && add_uncharged(&adder)
                                  : error_no_memory(error);
    for (size_t i = 0; ok && adder.sums && i < RECENT_SUMS; i++)
        hand_in(&adder, &adder.sums[i]);
    memory_large_free(below);
    free(adder.sums);
    return ok;
}
