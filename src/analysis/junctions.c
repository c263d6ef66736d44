#include "analysis/junctions.h"

enum { LOOKAHEAD = 32 };

void tangle_free(struct tangle *tangle)
{
    memory_large_free(tangle->parents);
    memory_large_free(tangle->edges);
    *tangle = (struct tangle){0};
}

/* One array serves thrice. On the way up it counts the numbers that a vertex takes with all below
 * it. On the way down it has the last of those that no child has taken, which ends as its own. */
uint32_t *tangle_number(const struct tangle *tangle, const uint64_t *is_wanted, uint32_t **lasts)
{
    const uint32_t *parents = tangle->parents, count = tangle->count;
    uint32_t *numbers = memory_large((size_t)count + 1, sizeof *numbers);
    for (uint32_t vertex = count; numbers && vertex > 0; vertex--) {
        uint32_t extent = numbers[vertex];
        extent += (uint32_t)((extent > 0) | (!is_wanted || bits_get(is_wanted, vertex)));
        numbers[vertex] = extent;
        numbers[parents[vertex]] += extent;
    }
    uint32_t *found = *lasts = numbers ? memory_large((size_t)numbers[0] + 1, sizeof *found) : NULL;
    if (!found) {
        memory_large_free(numbers);
        return NULL;
    }
    uint32_t total = numbers[0];
    for (uint32_t vertex = 1; vertex <= count; vertex++) {
        uint32_t extent = numbers[vertex], last = numbers[parents[vertex]];
        uint32_t mask = -(uint32_t)(extent > 0);
        numbers[parents[vertex]] = last - extent;
        numbers[vertex] = last & mask;
        found[(last - extent + 1) & mask] = last;
    }
    found[0] = total;
    return numbers;
}

bool round_begin(struct round *round, uint32_t *lasts)
{
    uint32_t count = lasts[0];
    *round = (struct round){.left.count = count,
                            .spans = memory_large((size_t)count + 1, sizeof *round->spans),
                            .is_source = memory_large(bits_size(count), 1),
                            .is_entered = memory_large(bits_size(count), 1),
                            .is_open = memory_large(bits_size(count), 1)};
    round->left.parents = lasts;
    return round->spans && round->is_source && round->is_entered && round->is_open;
}

void round_note(struct round *round, const struct edge *edges, size_t count)
{
    struct referrer_span *spans = round->spans;
    uint64_t *is_source = round->is_source;
    for (size_t i = 0; i < count; i++) {
        if (count - i > LOOKAHEAD) {
            __builtin_prefetch(&spans[edges[i + LOOKAHEAD].to]);
            bits_expect(is_source, edges[i + LOOKAHEAD].from);
        }
        uint32_t from = edges[i].from;
        struct referrer_span *span = &spans[edges[i].to];
        span->inverted_low = ~from > span->inverted_low ? ~from : span->inverted_low;
        span->high = from > span->high ? from : span->high;
        bits_set(is_source, from);
    }
    round->noted_count += count;
}

/* A vertex on the way from the top to the one in hand. */
struct ancestor {
    uint32_t number, last_number;
    uint32_t entered_from; /* the least depth from which a way leads in below it */
};

static inline bool covers(const struct ancestor *ancestor, struct referrer_span span)
{
    return (ancestor->number <= ~span.inverted_low) & (ancestor->last_number >= span.high);
}

/* The top, at depth 0, covers every span. */
static inline uint32_t deepest_to_cover(const struct ancestor *way, uint32_t depth,
                                        struct referrer_span span)
{
    if (covers(&way[depth], span))
        return depth;
    uint32_t found = 0;
    for (uint32_t left = depth; left > 1; left -= left / 2)
        found += left / 2 & -(uint32_t)covers(&way[found + left / 2], span);
    return found;
}

/* Climbs to the parent of the vertex with that number, and gives its depth. */
static inline uint32_t climb_before(uint64_t *is_entered, struct ancestor *way, uint32_t depth,
                                    uint32_t number)
{
    for (; way[depth].last_number < number; depth--) {
        uint32_t from = way[depth].entered_from, above = way[depth - 1].entered_from;
        is_entered[way[depth].number / 64] |= (uint64_t)(from < depth) << way[depth].number % 64;
        way[depth - 1].entered_from = from < above ? from : above;
    }
    return depth;
}

/* Puts each vertex's new parent in place of its last number, and a junction's old one in `high`. A
 * junction that leads to no other is no way in, as nothing is reached through it. */
static void propose_parents(struct round *round, struct ancestor *way)
{
    uint32_t *parents = round->left.parents, count = round->left.count, depth = 0, deepest = 0;
    struct referrer_span *spans = round->spans;
    way[0] = (struct ancestor){.last_number = UINT32_MAX};
    for (uint32_t number = 1; number <= count; number++) {
        uint32_t last_number = parents[number];
        depth = climb_before(round->is_entered, way, depth, number);
        uint32_t above = depth, parent = way[depth].number;
        struct referrer_span span = spans[number];
        if (span.inverted_low) {
            above = deepest_to_cover(way, depth, span);
            bool leads_on = (last_number > number) | bits_get(round->is_source, number);
            uint32_t from = above | ((uint32_t)leads_on - 1), least = way[depth].entered_from;
            way[depth].entered_from = from < least ? from : least;
            bool has_other_referrer = (~span.inverted_low != parent) | (span.high != parent);
            round->is_open[number / 64] |= (uint64_t)has_other_referrer << number % 64;
            spans[number].high = parent;
        }
        parents[number] = way[above].number;
        way[depth + 1] = (struct ancestor){number, last_number, UINT32_MAX};
        depth += last_number > number;
        deepest = depth > deepest ? depth : deepest;
    }
    climb_before(round->is_entered, way, depth, count + 1);
    parents[0] = 0;
    round->greatest_depth = deepest;
}

static void accept_proposals(struct round *round)
{
    uint32_t open_count = 0;
    for (uint32_t word = 0; word <= round->left.count / 64; word++) {
        uint64_t still_open = 0;
        for (uint64_t left = round->is_open[word]; left; left &= left - 1) {
            uint32_t bit = (uint32_t)__builtin_ctzll(left);
            bool is_open = bits_get(round->is_entered, round->left.parents[word * 64 + bit]);
            still_open |= (uint64_t)is_open << bit;
            open_count += is_open;
        }
        round->is_open[word] = still_open;
    }
    round->open_count = open_count;
}

bool round_propose(struct round *round)
{
    struct ancestor *way = memory_large((size_t)round->left.count + 2, sizeof *way);
    if (!way)
        return false;
    propose_parents(round, way);
    memory_large_free(way);
    accept_proposals(round);
    return true;
}

bool round_reopen(struct round *round)
{
    struct tangle *left = &round->left;
    left->edges = memory_large(round->noted_count + round->open_count, sizeof *left->edges);
    for (uint32_t to = 0; left->edges && bits_advance(round->is_open, left->count, &to);) {
        uint32_t old_parent = round->spans[to].high;
        left->edges[left->edge_count] = (struct edge){old_parent, to};
        left->edge_count += old_parent != left->parents[to];
    }
    memory_large_free(round->spans);
    round->spans = NULL;
    return left->edges;
}

void round_keep(struct round *round, const struct edge *edges, size_t count)
{
    struct edge *kept = round->left.edges;
    size_t kept_count = round->left.edge_count;
    for (size_t i = 0; i < count; i++) {
        kept[kept_count] = edges[i];
        kept_count += bits_get(round->is_open, edges[i].to);
    }
    round->left.edge_count = kept_count;
}

void round_end(struct round *round)
{
    memory_large_free(round->spans);
    memory_large_free(round->is_source);
    memory_large_free(round->is_entered);
    memory_large_free(round->is_open);
    round->spans = NULL;
    round->is_source = round->is_entered = round->is_open = NULL;
    memory_large_shorten(round->left.edges, round->left.edge_count * sizeof *round->left.edges);
}
