#include "analysis/holders/tallies.h"

#include <stdlib.h>

enum { RECENT_SUMS = 8192 };

/* What has not been added to a tally yet. A tally is large, and takes a hash table to find. */
struct sum {
    uint32_t holder, class_id, tally;
    uint32_t count, first_place, ambient_count, young_count;
    int64_t bytes, conservative_bytes, ambient_bytes, heaviest, bytes_below;
};

struct adder {
    struct growth *growth;
    size_t at;
    bool is_last;
    struct sum *sums; /* a cache by holder and class id; one that makes way is handed in */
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
    holder->conservative_bytes[at] += sum->conservative_bytes;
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
static inline struct sum *find_sum(const struct adder *adder, uint32_t holder, uint32_t class_id)
{
    struct sum *sum = &adder->sums[(class_id + 509 * holder) % RECENT_SUMS];
    bool is_there = sum->holder == holder && sum->class_id == class_id;
    return is_there || start_sum(adder, sum, holder, class_id) ? sum : NULL;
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
        struct sum *sum =
            find_sum(adder, charges_holder(charges, id), columns_class_id(&scene.columns, id));
        if (!sum)
            return false;
        sum->bytes += size;
        sum->count++;
        if (bits_get(scene.standing.conservative, id))
            sum->conservative_bytes += size;
        if (adder->is_last)
            sum->young_count += bits_get(scene.columns.young, id);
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

/* Of a set of objects, by class id. */
struct class_sums {
    struct class_sum *all, *conservative, *young;
};

static int compare_first_ids(const void *left, const void *right)
{
    const struct class_sum *a = left, *b = right;
    return (a->first_id > b->first_id) - (a->first_id < b->first_id);
}

/* In the order of the heap, as that of holders and of tallies settles ties. */
static bool add_classes(const struct adder *adder, enum holder_kind kind, struct class_sums sums,
                        uint32_t limit)
{
    struct growth *growth = adder->growth;
    size_t count = 0;
    for (uint32_t class_id = 0; class_id < limit; class_id++)
        if (sums.all[class_id].count)
            sums.all[count++] = sums.all[class_id];
    qsort(sums.all, count, sizeof *sums.all, compare_first_ids);
    for (const struct class_sum *all = sums.all; all < sums.all + count; all++) {
        uint32_t class_id = columns_class_id(&growth->scene.columns, all->first_id);
        struct holder_key key = {
            .kind = kind, .class = kind == HOLDER_INSTANCES ? growth->scene.classes[class_id] : 0};
        uint32_t holder = growth_holder_id(growth, key, adder->error);
        struct sum *sum = holder ? find_sum(adder, holder, class_id) : NULL;
        if (!sum)
            return false;
        sum->bytes += (int64_t)all->bytes;
        sum->count += all->count;
        sum->conservative_bytes += (int64_t)sums.conservative[class_id].bytes;
        sum->young_count += sums.young[class_id].count;
    }
    return true;
}

/* The owners as HOLDER_INSTANCES, or what may be garbage as HOLDER_UNREACHED. */
static bool add_uncharged(const struct adder *adder, enum holder_kind kind)
{
    const struct scene *scene = &adder->growth->scene;
    const struct standing *standing = &scene->standing;
    uint32_t count = scene->columns.object_count, limit = class_catalog_limit(scene->heap->catalog);
    uint64_t *set = object_set_new(count);
    struct class_sum *all = memory_array(3 * (size_t)limit, sizeof *all);
    bool ok = set && all;
    if (ok) {
        for (size_t word = 0; word <= count / 64; word++)
            set[word] =
                ~scene->charges.is_charged[word] &
                (kind == HOLDER_INSTANCES ? standing->alive[word]
                                          : ~standing->alive[word] & ~standing->immortal[word]);
        bits_clear(set, 0);
        set[count / 64] &= UINT64_MAX >> (63 - count % 64);
        struct class_sums sums = {all, all + limit, all + 2 * (size_t)limit};
        columns_sum(&scene->columns, set, set, sums.all);
        columns_sum(&scene->columns, set, standing->conservative, sums.conservative);
        if (adder->is_last)
            columns_sum(&scene->columns, set, scene->columns.young, sums.young);
        ok = add_classes(adder, kind, sums, limit);
    } else {
        error_no_memory(adder->error);
    }
    memory_large_free(set);
    free(all);
    return ok;
}

bool tallies_add_up(struct growth *growth, size_t at, struct error *error)
{
    const struct adder adder = {.growth = growth,
                                .at = at,
                                .is_last = at + 1 == growth->snapshot_count,
                                .sums = memory_array(RECENT_SUMS, sizeof *adder.sums),
                                .error = error};
    int64_t *below = memory_large((size_t)growth->scene.columns.object_count + 1, sizeof *below);
    bool ok = adder.sums && below ? add_charged(&adder, below) : error_no_memory(error);
    memory_large_free(below);
    ok = ok && add_uncharged(&adder, HOLDER_INSTANCES) &&
         (growth->is_complete || add_uncharged(&adder, HOLDER_UNREACHED));
    for (size_t i = 0; ok && adder.sums && i < RECENT_SUMS; i++)
        hand_in(&adder, &adder.sums[i]);
    free(adder.sums);
    return ok;
}
