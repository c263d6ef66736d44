#include "analysis/holders/handovers.h"

#include <stdlib.h>

#include "analysis/holders/merge.h"

/* Less is what any request in flight takes from holder to holder. */
enum { LEAST_MOVED_BYTES = 8 << 10 };

static int64_t gain_at(const int64_t *series, size_t at)
{
    return series[at] - series[at - 1];
}

static bool is_mostly_ambient(const struct holder *holder, size_t at)
{
    return holder->ambient_bytes[at] > holder->bytes[at] / 2;
}

static bool loses_most(const struct holder *holder, size_t at)
{
    return -gain_at(holder->bytes, at) >= LEAST_MOVED_BYTES &&
           holder->bytes[at] < holder->bytes[at - 1] / 2;
}

/* The bytes that one holder lost and the other gained, class by class. */
static int64_t moved_bytes(const struct growth *growth, uint32_t from, uint32_t to, size_t at)
{
    int64_t moved = 0;
    for (uint32_t id = growth->holders[from].first_tally; id; id = growth->tallies[id].next) {
        const struct tally *other = growth_tally(growth, to, growth->tallies[id].class);
        int64_t lost = -gain_at(growth->tallies[id].bytes, at);
        int64_t gained = other ? gain_at(other->bytes, at) : 0;
        if (lost > 0 && gained > 0)
            moved += lost < gained ? lost : gained;
    }
    return moved;
}

/* It must be most of what both have, so that no other leak is drawn in. */
static bool takes_over(const struct growth *growth, uint32_t from, uint32_t to, size_t at)
{
    const struct holder *giver = &growth->holders[from], *taker = &growth->holders[to];
    int64_t most_of_loss = -gain_at(giver->bytes, at) / 8 * 7;
    return taker->key.kind < HOLDER_INSTANCES && gain_at(taker->bytes, at) >= most_of_loss &&
           taker->bytes[at - 1] < taker->bytes[at] / 2 &&
           (is_mostly_ambient(giver, at - 1) || is_mostly_ambient(taker, at)) &&
           moved_bytes(growth, from, to, at) >= most_of_loss;
}

/* `leaders` has, by holder, the one that it has joined, or 0. */
static uint32_t leader_of(const uint32_t *leaders, uint32_t holder)
{
    while (leaders[holder])
        holder = leaders[holder];
    return holder;
}

static void join(const struct growth *growth, uint32_t *leaders, uint32_t left, uint32_t right)
{
    size_t last = growth->snapshot_count - 1;
    uint32_t a = leader_of(leaders, left), b = leader_of(leaders, right);
    if (growth->holders[a].bytes[last] > growth->holders[b].bytes[last])
        leaders[b] = a;
    else if (a != b)
        leaders[a] = b;
}

bool handovers_merge(struct growth *growth, struct error *error)
{
    /* In a single interval, a loss here and a gain there are too easily chance. */
    if (growth->snapshot_count < 3)
        return true;
    uint32_t count = growth_holder_count(growth);
    uint32_t *leaders = calloc((size_t)count + 1, sizeof *leaders);
    if (!leaders)
        return error_no_memory(error);
    for (uint32_t from = 1; from <= count; from++) {
        const struct holder *giver = &growth->holders[from];
        for (size_t at = 1; giver->key.kind < HOLDER_INSTANCES && at < growth->snapshot_count; at++)
            for (uint32_t to = 1; to <= count && loses_most(giver, at); to++)
                if (takes_over(growth, from, to, at))
                    join(growth, leaders, from, to);
    }
    bool ok = true;
    for (uint32_t id = 1; ok && id <= count; id++)
        ok = !leaders[id] || holders_move_figures(growth, id, leader_of(leaders, id), error);
    free(leaders);
    return ok;
}
