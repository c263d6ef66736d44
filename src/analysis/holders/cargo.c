#include "analysis/holders/cargo.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/trend.h"
#include "base/array.h"

/* A class that gains this many times fewer instances than the items is only incidental. */
enum { INCIDENTAL_RATIO = 20 };
/* What gains so many instances, or so many times as many, is itself what piles up. */
enum { MANY_VESSELS = 100, VESSELS_RATIO = 3 };

/* One instance that is made on first use does not multiply. */
static bool multiplies(const struct growth *growth, const struct tally *tally, bool must_go_on)
{
    size_t count = growth->snapshot_count;
    if (must_go_on)
        return tally->counts[count - 1] > 1 && trend_of(tally->counts, count, 1) == TREND_GROWING;
    return growth_in(growth, tally->counts) > 1;
}

bool cargo_multiplies(const struct growth *growth, uint32_t holder, uint32_t class)
{
    const struct tally *tally = growth_tally(growth, holder, class);
    return tally && (multiplies(growth, tally, true) || multiplies(growth, tally, false));
}

int64_t cargo_more_contexts(const struct growth *growth, uint32_t holder)
{
    uint32_t loader = growth_class_named(growth, "System.Reflection.LoaderAllocator");
    const struct tally *tally = growth_tally(growth, holder, loader);
    return tally ? growth_in(growth, tally->counts) : 0;
}

/* Twice the class's kind, give or take. */
static int how_telling(const struct growth *growth, uint32_t class)
{
    /* These only carry something else, and say no more than a container does. */
    static const char *const carriers[] = {"System.Action",
                                           "System.EventHandler",
                                           "System.Func<",
                                           "System.Object",
                                           "System.String",
                                           "System.Threading.AsyncLocalValueMap",
                                           "System.Threading.CancellationCallbackInfo",
                                           "System.Threading.CancellationTokenSource+CallbackNode",
                                           "System.Threading.ExecutionContext",
                                           "System.Threading.SparselyPopulatedArray"};
    const char *name = growth_class_name(growth, class);
    for (size_t i = 0; i < COUNT_OF(carriers); i++)
        if (strncmp(name, carriers[i], strlen(carriers[i])) == 0)
            return CLASS_CONTAINER;
    /* A call of the program's that waits says more than the library's parts around it. */
    bool is_call =
        growth->classes[class].kind == CLASS_GENERATED && strstr(name, "StateMachineBox<");
    return is_call ? 2 * CLASS_THIRD_PARTY + 1 : 2 * (int)growth->classes[class].kind;
}

/* What a timer or a task captured with its request's execution context only comes along. */
static bool is_ambient(const struct growth *growth, const struct tally *tally)
{
    return tally->ambient_count > tally->counts[growth->snapshot_count - 1] / 2;
}

static bool tells_more(const struct growth *growth, const struct tally *a, const struct tally *b)
{
    int kind = how_telling(growth, a->class), other = how_telling(growth, b->class);
    if (kind != other)
        return kind > other;
    return kind == CLASS_CONTAINER ? growth_in(growth, a->bytes) > growth_in(growth, b->bytes)
                                   : a->first_place < b->first_place;
}

/* Gives the first for NULL, and NULL after the last. */
static const struct tally *next_tally(const struct growth *growth, uint32_t holder,
                                      const struct tally *tally)
{
    uint32_t id = tally ? tally->next : growth->holders[holder].first_tally;
    return id ? &growth->tallies[id] : NULL;
}

uint32_t cargo_changed_most(const struct growth *growth, uint32_t holder)
{
    const struct tally *most = NULL;
    for (const struct tally *tally = NULL; (tally = next_tally(growth, holder, tally));)
        if (!most || llabs(growth_in(growth, tally->bytes)) > llabs(growth_in(growth, most->bytes)))
            most = tally;
    return most ? most->class : 0;
}

/* Chat rooms get a few more, while the messages in each pile up. */
static bool is_vessel(const struct growth *growth, uint32_t holder, const struct tally *tally)
{
    size_t last = growth->snapshot_count - 1, rises = 0;
    const int64_t *bytes = growth->holders[holder].bytes, *counts = tally->counts;
    /* The sum below is more than the holder has where they lie within each other, as in a chain. */
    if (growth->classes[tally->class].kind <= CLASS_PLUMBING || counts[0] < 2 || counts[last] < 2 ||
        tally->bytes_below <= bytes[last] / 2 || tally->bytes_below > bytes[last])
        return false;
    /* The new ones are too few to have the growth, even if each is as heavy as any. */
    int64_t more = counts[last] - counts[0];
    if (more >= 0 && growth_in(growth, bytes) / (2 * more + 1) > tally->heaviest[last] &&
        growth_in(growth, tally->heaviest) > 0)
        return true;
    if (counts[last] >= VESSELS_RATIO * counts[0] || more >= MANY_VESSELS)
        return false;
    /* New ones can be larger than the old, but then the heaviest does not gain again and again. */
    int64_t share = growth_in(growth, tally->heaviest) / (int64_t)(4 * last);
    for (size_t i = 1; i <= last; i++)
        rises += tally->heaviest[i] - tally->heaviest[i - 1] > share;
    return share > 0 && rises >= 3 && 4 * rises > 3 * last &&
           bytes[last] / counts[last] >= bytes[0] / counts[0] * 5 / 4;
}

/* The innermost, or NULL. */
static const struct tally *find_vessel(const struct growth *growth, uint32_t holder)
{
    const struct tally *vessel = NULL;
    for (const struct tally *tally = NULL; (tally = next_tally(growth, holder, tally));)
        if (is_vessel(growth, holder, tally) &&
            (!vessel || tally->first_place > vessel->first_place))
            vessel = tally;
    return vessel;
}

/* What each new vessel merely comes with does not count. */
static bool piles_up(const struct growth *growth, const struct tally *tally,
                     const struct tally *vessel, bool must_go_on)
{
    return multiplies(growth, tally, must_go_on) &&
           (!vessel ||
            tally->counts[growth->snapshot_count - 1] / vessel->counts[growth->snapshot_count - 1] >
                tally->counts[0] / vessel->counts[0] + 1);
}

static bool find_multiplying(const struct growth *growth, uint32_t holder,
                             const struct tally *vessel, bool must_go_on, struct cargo *cargo)
{
    const struct tally *item = NULL, *best = NULL;
    int64_t bytes = 0;
    for (const struct tally *tally = NULL; (tally = next_tally(growth, holder, tally));) {
        if (!piles_up(growth, tally, vessel, must_go_on))
            continue;
        bytes += growth_in(growth, tally->bytes);
        if (growth->classes[tally->class].kind != CLASS_CONTAINER &&
            (!item || tally->first_place < item->first_place))
            item = tally;
    }
    int64_t least = item ? growth_in(growth, item->counts) / INCIDENTAL_RATIO : 0;
    for (const struct tally *tally = NULL; (tally = next_tally(growth, holder, tally));)
        if (piles_up(growth, tally, vessel, must_go_on) &&
            growth_in(growth, tally->counts) >= least &&
            (!item || is_ambient(growth, item) || !is_ambient(growth, tally)) &&
            (!best || tells_more(growth, tally, best)))
            best = tally;
    if (!best || bytes < growth_in(growth, growth->holders[holder].bytes) / INCIDENTAL_RATIO)
        return false;
    item = item ? item : best;
    *cargo = (struct cargo){.class = best->class,
                            .item_class = item->class,
                            .more_items = growth_in(growth, item->counts)};
    return true;
}

struct cargo cargo_of(const struct growth *growth, uint32_t holder)
{
    const int64_t *bytes = growth->holders[holder].bytes;
    struct cargo cargo = {0};
    const struct tally *vessel = find_vessel(growth, holder);
    bool has_stopped = trend_of(bytes, growth->snapshot_count, 1) != TREND_GROWING;
    if (growth_in(growth, bytes) <= 0 ||
        !(find_multiplying(growth, holder, vessel, true, &cargo) ||
          (has_stopped && find_multiplying(growth, holder, vessel, false, &cargo))))
        cargo.class = cargo.item_class = cargo_changed_most(growth, holder);
    cargo.vessel_class = vessel ? vessel->class : 0;
    return cargo;
}
