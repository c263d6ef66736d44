#include "analysis/holders/wrappers.h"

#include <stdlib.h>

/* A class whose chunks grew. */
struct wrapper {
    const char *name;
    uint32_t class;
    struct owner_row *owner;
    int64_t held[LEAKS_MAX_SNAPSHOTS]; /* its instances under all holders */
};

struct search {
    const struct growth *growth;
    const enum leak_finding *verdicts;
    int64_t min_growth;
    struct process_findings *findings;
    struct wrapper *wrappers;
    size_t wrapper_count;
};

/* Some of a class's instances, and what they own. */
struct share {
    int64_t counts[LEAKS_MAX_SNAPSHOTS], bytes[LEAKS_MAX_SNAPSHOTS];
};

/* What waits for a finalizer thread that gets on was dropped, and is not held. */
static bool holds(const struct search *search, uint32_t holder)
{
    uint32_t kind = search->growth->holders[holder].key.kind;
    return kind != HOLDER_UNREACHED &&
           (kind != ROOT_FINALIZER_QUEUE || search->verdicts[holder] == FINDING_LEAK);
}

static void weigh(const struct search *search, const struct wrapper *wrapper, struct share *share)
{
    for (size_t i = 0; i < search->findings->series.count; i++) {
        int64_t owning = wrapper->owner->counts[i];
        int64_t all = owning > wrapper->held[i] ? owning : wrapper->held[i];
        double part = all > 0 ? (double)share->counts[i] / (double)all : 0;
        share->bytes[i] = (int64_t)(part * (double)wrapper->owner->bytes[i]);
    }
}

static struct share counts_under(const struct search *search, uint32_t holder, uint32_t class)
{
    const struct process_series *series = &search->findings->series;
    const struct tally *tally = growth_tally(search->growth, holder, class);
    struct share share = {0};
    for (size_t i = 0; tally && holds(search, holder) && i < series->count; i++)
        share.counts[i] = tally->counts[series->compared_at[i]];
    return share;
}

/* Empty unless the holder gains instances: a class's growth says nothing of one that stays. */
static struct share share_of(const struct search *search, uint32_t holder,
                             const struct wrapper *wrapper)
{
    struct share share = counts_under(search, holder, wrapper->class);
    if (series_gain(&search->findings->series, share.counts) < 2)
        return (struct share){0};
    weigh(search, wrapper, &share);
    return share;
}

static void add_to(int64_t *sums, const int64_t *values)
{
    for (size_t i = 0; i < LEAKS_MAX_SNAPSHOTS; i++)
        sums[i] += values[i];
}

static void list_wrappers(struct search *search)
{
    struct process_series *series = &search->findings->series;
    for (size_t row = 0; row < series->owner_names.count; row++) {
        const char *name = series_owner_name(series, row);
        struct wrapper wrapper = {.name = name,
                                  .class = growth_class_named(search->growth, name),
                                  .owner = &series->owners[row]};
        if (!wrapper.class || process_owner_is_runtimes(name) ||
            series_gain(series, wrapper.owner->bytes) <= 0)
            continue;
        for (uint32_t holder = 1; holder <= growth_holder_count(search->growth); holder++) {
            struct share share = counts_under(search, holder, wrapper.class);
            add_to(wrapper.held, share.counts);
        }
        search->wrappers[search->wrapper_count++] = wrapper;
    }
}

static bool judge_holder(const struct search *search, uint32_t holder, struct error *error)
{
    const struct process_series *series = &search->findings->series;
    int64_t bytes[LEAKS_MAX_SNAPSHOTS] = {0};
    struct share largest = {0};
    const char *name = NULL;
    for (size_t i = 0; i < search->wrapper_count; i++) {
        struct share share = share_of(search, holder, &search->wrappers[i]);
        add_to(bytes, share.bytes);
        if (series_gain(series, share.bytes) > series_gain(series, largest.bytes)) {
            largest = share;
            name = search->wrappers[i].name;
        }
    }
    if (!name || !process_wrappers_grow(series, bytes, search->verdicts[holder] == FINDING_LEAK,
                                        search->min_growth))
        return true;
    for (size_t i = 0; i < search->wrapper_count; i++) {
        struct share share = share_of(search, holder, &search->wrappers[i]);
        add_to(search->wrappers[i].owner->explained, share.bytes);
    }
    struct process_finding *finding =
        process_findings_add(search->findings, CAUSE_HELD_WRAPPERS, bytes, largest.counts, error);
    if (!finding)
        return false;
    finding->class = label_of("%s", name);
    finding->holder = calloc(1, sizeof *finding->holder);
    if (!finding->holder)
        return error_no_memory(error);
    finding->holder->holder_id = holder;
    return true;
}

/* At least so many own chunks with no root to reach them: a held one may own none. */
static bool judge_dropped(const struct search *search, const struct wrapper *wrapper,
                          struct error *error)
{
    const struct process_series *series = &search->findings->series;
    struct share share = {0};
    for (size_t i = 0; i < series->count; i++)
        if (wrapper->owner->counts[i] > wrapper->held[i])
            share.counts[i] = wrapper->owner->counts[i] - wrapper->held[i];
    weigh(search, wrapper, &share);
    /* A dead object's stale pointer can claim a chunk that is another's by now, but adds none. */
    int64_t resident = series_gain(series, series->parts[MEMORY_MALLOC_USED]);
    if (series_gain(series, share.counts) < 2 || resident < series_gain(series, share.bytes) / 4 ||
        !process_wrappers_grow(series, share.bytes, false, search->min_growth))
        return true;
    add_to(wrapper->owner->explained, share.bytes);
    struct process_finding *finding = process_findings_add(search->findings, CAUSE_DROPPED_WRAPPERS,
                                                           share.bytes, share.counts, error);
    if (finding)
        finding->class = label_of("%s", wrapper->name);
    return finding;
}

bool wrappers_find(const struct growth *growth, const enum leak_finding *verdicts,
                   int64_t min_growth, struct process_findings *findings, struct error *error)
{
    const struct process_series *series = &findings->series;
    if (!series->owner_names.count || !series->is_compared)
        return true;
    struct search search = {.growth = growth,
                            .verdicts = verdicts,
                            .min_growth = min_growth,
                            .findings = findings,
                            .wrappers = calloc(series->owner_names.count, sizeof *search.wrappers)};
    if (!search.wrappers)
        return error_no_memory(error);
    list_wrappers(&search);
    bool ok = true;
    for (uint32_t holder = 1; ok && holder <= growth_holder_count(growth); holder++)
        ok = judge_holder(&search, holder, error);
    for (size_t i = 0; ok && growth->is_complete && i < search.wrapper_count; i++)
        ok = judge_dropped(&search, &search.wrappers[i], error);
    free(search.wrappers);
    return ok;
}
