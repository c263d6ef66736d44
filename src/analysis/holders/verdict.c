#include "analysis/holders/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/holders/calls.h"
#include "analysis/holders/makers.h"
#include "analysis/holders/places.h"
#include "analysis/holders/wrappers.h"
#include "analysis/ranking.h"
#include "analysis/trend.h"
#include "base/array.h"

enum {
    MAX_MENTIONS = 4,
    FEW_ITEMS = 10,         /* as many requests can be in flight by chance */
    MANY_ITEMS = 100,       /* the framework's pools and caches warm up by fewer... */
    POOL_RATIO = 16,        /* ...and by less than this many times the least growth */
    BUFFER_POOL_RATIO = 32, /* or this many, as a hundred of Kestrel's buffers take 410 KiB */
    SIDE_EFFECT_RATIO = 10,
    LONG_SERIES = 6, /* so many figures do not all rise by chance */
};

struct judge {
    struct places places;
    const struct leak_input *compared, *last;
    int64_t min_growth;
    enum leak_finding *findings; /* by holder */
    bool can_describe; /* the last snapshot's paths are open, and its birthplaces loaded */
    struct birthplaces birthplaces;
    int64_t start_ns; /* the first snapshot's time, in the last one's recording */
};

static const struct tally *item_tally(const struct judge *judge, uint32_t holder)
{
    const struct places *places = &judge->places;
    return growth_tally(&places->growth, holder, places->by_holder[holder].cargo.item_class);
}

/* Leaked objects stay, so those of the earlier snapshots are old by now. */
static bool is_turnover(const struct judge *judge, uint32_t holder)
{
    const struct growth *growth = &judge->places.growth;
    const struct tally *tally = item_tally(judge, holder);
    size_t last = growth->snapshot_count - 1;
    int64_t old = tally->counts[last] - tally->young_count, earlier = tally->counts[last - 1];
    return growth->has_ages && old < earlier - (earlier - (last > 1 ? tally->counts[0] : 0)) / 2;
}

static bool always_rises(const int64_t *values, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (values[i] <= values[i - 1])
            return false;
    return true;
}

/* Does it take a real part of its growth in three intervals, or in all of a shorter series? */
static bool rises_often(const int64_t *values, size_t count)
{
    int64_t least = (values[count - 1] - values[0]) / (int64_t)(4 * count);
    size_t rises = 0;
    for (size_t i = 1; i < count; i++)
        rises += values[i] - values[i - 1] > least;
    return rises >= 3 || rises == count - 1;
}

/* Nothing of the user's holds it, leads to it or piles up in it. */
static bool is_frameworks_alone(const struct judge *judge, uint32_t holder)
{
    struct holder_name via;
    places_name_via(&judge->places, holder, &via);
    return via.form == NAME_NONE && !places_is_users(&judge->places, holder) &&
           !cargo_is_users(&judge->places.growth, judge->places.by_holder[holder].cargo);
}

/* A collection fills the queue, and a snapshot that is taken in it sees the queue at its fullest.
 */
static enum leak_finding judge_finalizer_queue(const struct judge *judge, uint32_t holder)
{
    const struct growth *growth = &judge->places.growth;
    bool was_forced = strcmp(judge->last->snapshot->method, "forced-gc") == 0;
    bool is_behind = growth->has_ages ? !is_turnover(judge, holder)
                                      : growth->finalizers.stand_still ||
                                            *growth->finalizers.running.text || !was_forced;
    return is_behind ? FINDING_LEAK : was_forced ? FINDING_OUR_GC : FINDING_PASSING;
}

/* For a holder whose bytes keep growing. */
static enum leak_finding judge_growing(const struct judge *judge, uint32_t holder)
{
    const struct growth *growth = &judge->places.growth;
    const int64_t *bytes = growth->holders[holder].bytes;
    struct cargo cargo = judge->places.by_holder[holder].cargo;
    if (growth->holders[holder].key.kind == ROOT_FINALIZER_QUEUE)
        return judge_finalizer_queue(judge, holder);
    if (growth->snapshot_count == 2)
        return FINDING_LEAK;
    bool is_users = places_is_users(&judge->places, holder);
    bool is_steady =
        growth->snapshot_count >= LONG_SERIES && always_rises(bytes, growth->snapshot_count);
    int64_t gain = growth_in(growth, bytes);
    bool is_large = gain / POOL_RATIO >= judge->min_growth;
    if (!is_users && !cargo_is_users(growth, cargo) && cargo.more_items < MANY_ITEMS && !is_large)
        return FINDING_SMALL;
    /* The framework's pools grow with each new peak of the load, by much at a time. */
    bool may_be_one_peak =
        cargo.more_items < MANY_ITEMS &&
        (growth->snapshot_count == 3 || gain / BUFFER_POOL_RATIO < judge->min_growth);
    if (is_frameworks_alone(judge, holder) &&
        (!rises_often(bytes, growth->snapshot_count) || may_be_one_peak))
        return FINDING_SMALL;
    if (is_steady)
        return FINDING_LEAK;
    /* The same number of things, a little larger: a full cache whose entries differ in size. */
    if (!cargo.more_items)
        return gain < bytes[0] / POOL_RATIO ? FINDING_SMALL : FINDING_LEAK;
    /* The nearest that multiplies may be only the pages of a table. */
    int64_t more = growth_in(growth, growth_tally(growth, holder, cargo.class)->counts);
    if (!growth->has_ages)
        return cargo.more_items < FEW_ITEMS && more < MANY_ITEMS && !is_users ? FINDING_PASSING
                                                                              : FINDING_LEAK;
    /* A backlog turns over too, but gains more than what merely follows the load does. */
    bool is_backlog = cargo.more_items >= MANY_ITEMS && is_large && gain >= bytes[0] / 4;
    return is_turnover(judge, holder) && !is_backlog ? FINDING_PASSING : FINDING_LEAK;
}

/* What two leaks share goes to the nearer, which may change between snapshots. Their items do not.
 */
static bool items_keep_coming(const struct judge *judge, uint32_t holder)
{
    const struct growth *growth = &judge->places.growth;
    const struct tally *items = item_tally(judge, holder);
    return trend_of(items->counts, growth->snapshot_count, MANY_ITEMS) == TREND_GROWING &&
           trend_of(items->bytes, growth->snapshot_count, judge->min_growth) == TREND_GROWING;
}

static enum leak_finding judge_holder(const struct judge *judge, uint32_t holder)
{
    const struct growth *growth = &judge->places.growth;
    const struct holder *figures = &growth->holders[holder];
    if (figures->key.kind == HOLDER_UNREACHED || growth_in(growth, figures->bytes) <= 0)
        return FINDING_NONE;
    if (growth_in(growth, figures->bytes) < judge->min_growth)
        return FINDING_SMALL;
    enum trend trend = trend_of(figures->bytes, growth->snapshot_count, judge->min_growth);
    switch (items_keep_coming(judge, holder) ? TREND_GROWING : trend) {
    case TREND_GROWING:
        return figures->key.kind == HOLDER_INSTANCES ? FINDING_PASSING
                                                     : judge_growing(judge, holder);
    case TREND_LEVELLED:
        return FINDING_LEVELLED;
    case TREND_ONCE:
        return FINDING_ONCE;
    default:
        return FINDING_PASSING;
    }
}

/* The runtime and the framework keep lists of what a leak keeps alive: a weak reference to each
 * stream, a handle to each context that waits to unload, pooled arrays for ever longer lists. Those
 * go when the leak is mended. */
static void set_side_effects_aside(struct judge *judge)
{
    const struct growth *growth = &judge->places.growth;
    int64_t largest = 0, contexts = 0;
    for (uint32_t id = 1; id <= growth_holder_count(growth); id++) {
        int64_t gain = growth_in(growth, growth->holders[id].bytes);
        if (judge->findings[id] != FINDING_LEAK)
            continue;
        largest = gain > largest ? gain : largest;
        contexts += cargo_more_contexts(growth, id);
    }
    for (uint32_t id = 1; id <= growth_holder_count(growth); id++) {
        struct cargo cargo = judge->places.by_holder[id].cargo;
        if (judge->findings[id] != FINDING_LEAK || cargo_more_contexts(growth, id) > 0 ||
            places_is_users(&judge->places, id))
            continue;
        int64_t gain = growth_in(growth, growth->holders[id].bytes);
        bool is_minor = cargo.more_items < MANY_ITEMS
                            ? gain < largest
                            : gain < largest / SIDE_EFFECT_RATIO &&
                                  growth->classes[cargo.class].kind != CLASS_FRAMEWORK;
        if ((contexts > 0 && cargo.more_items == contexts) ||
            (is_minor && is_frameworks_alone(judge, id)))
            judge->findings[id] = FINDING_SIDE_EFFECT;
    }
}

/* Whether it would not grow without what only conservative roots reach. */
static bool is_conservative(const struct judge *judge, uint32_t holder)
{
    const struct growth *growth = &judge->places.growth;
    const struct holder *figures = &growth->holders[holder];
    int64_t precise[LEAKS_MAX_SNAPSHOTS];
    for (size_t i = 0; i < growth->snapshot_count; i++)
        precise[i] = figures->bytes[i] - figures->conservative_bytes[i];
    return figures->conservative_bytes[growth->snapshot_count - 1] > 0 &&
           trend_of(precise, growth->snapshot_count, judge->min_growth) != TREND_GROWING;
}

static bool describe(struct judge *judge, uint32_t holder, struct leak_suspect *suspect,
                     struct error *error)
{
    const struct growth *growth = &judge->places.growth;
    if (!judge->can_describe && !(places_open_paths(&judge->places, error) &&
                                  birthplaces_load(growth->scene.heap, &judge->birthplaces, error)))
        return false;
    judge->can_describe = true;
    const struct tally *tally =
        growth_tally(growth, holder, judge->places.by_holder[holder].cargo.class);
    uint32_t kind = growth->holders[holder].key.kind;
    suspect->holder_id = holder;
    suspect->finding = judge->findings[holder];
    memcpy(suspect->bytes, growth->holders[holder].bytes, sizeof suspect->bytes);
    memcpy(suspect->counts, tally->counts, sizeof suspect->counts);
    suspect->growth_bytes = growth_in(growth, suspect->bytes);
    suspect->growth_count = growth_in(growth, suspect->counts);
    suspect->is_finalizer_queue = kind == ROOT_FINALIZER_QUEUE;
    suspect->is_under_handles = kind == ROOT_STRONG || kind == ROOT_PINNED;
    suspect->is_conservative = is_conservative(judge, holder);
    suspect->class = strdup(growth_class_name(growth, tally->class));
    return (suspect->class || error_no_memory(error)) &&
           places_describe(&judge->places, holder, suspect, error) &&
           makers_find(growth, &judge->birthplaces, judge->start_ns, holder,
                       judge->places.by_holder[holder].cargo, suspect, error) &&
           (suspect->finding != FINDING_LEAK ||
            holder_find_calls(growth, holder, &suspect->calls, error));
}

/* The largest of the leaks, or else of the others that grew by at least `least`. */
static bool list(struct judge *judge, bool wants_leaks, int64_t least, size_t top,
                 struct leak_list *list, struct error *error)
{
    const struct growth *growth = &judge->places.growth;
    struct ranking ranking = {.top = top};
    bool ok = true;
    for (uint32_t id = 1; ok && id <= growth_holder_count(growth); id++) {
        int64_t gain = growth_in(growth, growth->holders[id].bytes);
        enum leak_finding finding = judge->findings[id];
        if (finding != FINDING_NONE && (finding == FINDING_LEAK) == wants_leaks && gain >= least) {
            bool comes_last = wants_leaks && is_conservative(judge, id);
            ok = ranking_offer(&ranking, id, (uint64_t)gain | (uint64_t)!comes_last << 63, error);
            list->conservative_count += comes_last;
            leak_list_count(list, judge->compared, growth->snapshot_count,
                            growth->holders[id].bytes);
        }
    }
    ranking_settle(&ranking);
    list->left_out = ranking.offered - ranking.count;
    ok = ok && array_reserve(&list->items, &list->capacity, ranking.count, error);
    for (size_t i = 0; ok && i < ranking.count; i++)
        ok = describe(judge, ranking.items[i].id, &list->items[list->count++], error);
    free(ranking.items);
    return ok;
}

/* A holder of wrappers gets a finding even if its objects are too few to make it a suspect. It is
 * then not mentioned as well. */
static bool find_wrappers(struct judge *judge, struct process_findings *findings,
                          struct error *error)
{
    bool ok =
        wrappers_find(&judge->places.growth, judge->findings, judge->min_growth, findings, error);
    for (size_t i = 0; ok && i < findings->count; i++) {
        struct leak_suspect *holder = findings->items[i].holder;
        if (!holder)
            continue;
        ok = describe(judge, holder->holder_id, holder, error);
        if (holder->finding != FINDING_LEAK)
            judge->findings[holder->holder_id] = FINDING_NONE;
    }
    return ok;
}

static void add_up(const struct growth *growth, struct leak_report *report)
{
    size_t count = growth->snapshot_count;
    int64_t reachable[LEAKS_MAX_SNAPSHOTS] = {0};
    if (!growth->is_complete)
        report->undecided = (struct memory_change){0, 0};
    for (uint32_t id = 1; id <= growth_holder_count(growth); id++) {
        const struct holder *holder = &growth->holders[id];
        if (holder->key.kind == HOLDER_UNREACHED)
            report->undecided = (struct memory_change){holder->bytes[0], holder->bytes[count - 1]};
        for (size_t i = 0; i < count && holder->key.kind != HOLDER_UNREACHED; i++)
            reachable[i] += holder->bytes[i];
    }
    report->reachable = (struct memory_change){reachable[0], reachable[count - 1]};
    report->always_rose = always_rises(reachable, count);
    report->lacks_roots = !growth->is_complete;
    report->finalizing = growth->finalizers.running;
}

/* A steady rise with no suspect is accounted for in full. Beside suspects, trifles are left out. */
static int64_t least_to_mention(const struct leak_report *report, int64_t min_growth)
{
    int64_t share = report->suspects.growth_bytes / SIDE_EFFECT_RATIO;
    if (report->always_rose && report->suspects.growth_bytes == 0)
        return 0;
    return share > min_growth ? share : min_growth;
}

bool verdict_find(const struct leak_input *compared, int64_t min_growth, size_t top,
                  struct leak_report *report, struct error *error)
{
    const struct leak_input *last = &compared[report->compared_count - 1];
    struct judge judge = {.compared = compared,
                          .last = last,
                          .min_growth = min_growth,
                          .start_ns = last->snapshot->time_ns - report->span_ns};
    const struct growth *growth = &judge.places.growth;
    bool ok = places_find(compared, report->compared_count, min_growth, &judge.places, error);
    judge.findings = calloc((size_t)growth_holder_count(growth) + 1, sizeof *judge.findings);
    ok = ok && (judge.findings || error_no_memory(error));
    if (ok && judge.findings) {
        for (uint32_t id = 1; id <= growth_holder_count(growth); id++)
            judge.findings[id] = judge_holder(&judge, id);
        set_side_effects_aside(&judge);
        add_up(growth, report);
        ok = list(&judge, true, 0, top, &report->suspects, error) &&
             find_wrappers(&judge, report->findings, error);
        ok = ok && list(&judge, false, least_to_mention(report, min_growth), MAX_MENTIONS,
                        &report->mentions, error);
    }
    free(judge.findings);
    birthplaces_free(&judge.birthplaces);
    places_free(&judge.places);
    return ok;
}
