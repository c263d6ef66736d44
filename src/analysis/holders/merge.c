#include "analysis/holders/merge.h"

#include <stdlib.h>

#include "analysis/holders/cargo.h"
#include "analysis/ranking.h"

/* Only the holders that changed most are looked at: a bit in a word for each. */
enum { MAX_CANDIDATES = 64, LEAST_SHARED = 4 };
/* Where more items than this come for each of a leak's, they have another cause too. */
enum { MOST_PARTS = 4 };

struct candidate {
    uint32_t holder;
    struct cargo cargo;
    int64_t growth;
    bool is_only_table; /* nothing but its containers grow, so its items are charged elsewhere */
    uint32_t via;       /* of a library's field: the user's field that leads to it, or 0 */
    size_t leader;      /* a candidate of the same leak; itself for the one that will head it */
    size_t head; /* the leader of those with the same items, before parts are added to wholes */
    uint32_t shared[MAX_CANDIDATES]; /* how many of that one's items this one points at */
    uint32_t uses[MAX_CANDIDATES];   /* references to the framework's objects that multiply there */
    uint64_t adjoins;                /* a bit each: one of its chains goes on in that one */
    uint64_t *counted; /* by object, a bit each: it is in `shared`; NULL until one is */
};

struct merger {
    struct growth *growth;
    struct candidate candidates[MAX_CANDIDATES];
    size_t count;
    uint8_t *places; /* by holder: its place in `candidates`, plus 1 */
};

static bool choose_candidates(struct merger *merger, int64_t min_growth, struct error *error)
{
    const struct growth *growth = merger->growth;
    struct ranking ranking = {.top = MAX_CANDIDATES};
    bool ok = true;
    for (uint32_t id = 1; ok && id <= growth_holder_count(growth); id++) {
        int64_t change = llabs(growth_in(growth, growth->holders[id].bytes));
        if (change > min_growth / 8 && growth->holders[id].key.kind < HOLDER_INSTANCES)
            ok = ranking_offer(&ranking, id, (uint64_t)change, error);
    }
    ranking_settle(&ranking);
    for (; ok && merger->count < ranking.count; merger->count++) {
        uint32_t id = ranking.items[merger->count].id;
        struct cargo cargo = cargo_of(growth, id);
        merger->candidates[merger->count] = (struct candidate){
            .holder = id,
            .cargo = cargo,
            .growth = growth_in(growth, growth->holders[id].bytes),
            .is_only_table = growth->classes[cargo.item_class].kind == CLASS_CONTAINER,
            .leader = merger->count};
        merger->places[id] = (uint8_t)(merger->count + 1);
    }
    free(ranking.items);
    return ok;
}

/* Of several owners, the last in the search's order decides. */
static void note_vias(struct merger *merger, const struct vias *vias)
{
    const struct growth *growth = merger->growth;
    const struct charges *charges = &growth->scene.charges;
    uint64_t open = 0; /* a bit for each candidate */
    for (size_t at = 0; at < merger->count; at++)
        open |= (uint64_t)!holder_is_users(growth, merger->candidates[at].holder) << at;
    for (uint32_t i = charges->count; open && i-- > 0;) {
        uint32_t id = charges->order[i], owner = charges_parent(charges, id);
        size_t place = merger->places[charges_holder(charges, id)];
        if (!place || !(open >> (place - 1) & 1) || !owner || charges_has(charges, owner))
            continue;
        struct via via = vias_find(vias, owner);
        if (!via.is_tied) {
            merger->candidates[place - 1].via = via.holder;
            open &= ~(UINT64_C(1) << (place - 1));
        }
    }
}

/* Takes a reference from an object of one candidate to an object of another. */
static bool count_crossing(struct merger *merger, size_t from, size_t to, uint32_t id,
                           uint32_t target, struct error *error)
{
    const struct growth *growth = merger->growth;
    struct candidate *source = &merger->candidates[from];
    struct cargo cargo = merger->candidates[to].cargo;
    uint32_t class = growth_class_id(growth, target), holder = merger->candidates[to].holder;
    if (class == growth_class_id(growth, id) && cargo_multiplies(growth, source->holder, class) &&
        cargo_multiplies(growth, holder, class))
        source->adjoins |= UINT64_C(1) << to;
    source->uses[to] +=
        growth->classes[class].kind == CLASS_FRAMEWORK && cargo_multiplies(growth, holder, class);
    if (!cargo.more_items || !(class == cargo.class || class == cargo.item_class ||
                               (source->is_only_table && cargo_multiplies(growth, holder, class))))
        return true;
    if (!source->counted && !(source->counted = object_set_new(growth->scene.columns.object_count)))
        return error_no_memory(error);
    source->shared[to] += !bits_get(source->counted, target);
    bits_set(source->counted, target);
    return true;
}

static bool count_shared(struct merger *merger, struct error *error)
{
    const struct columns *columns = &merger->growth->scene.columns;
    const struct charges *charges = &merger->growth->scene.charges;
    for (uint32_t id = 0; bits_advance(charges->is_charged, columns->object_count, &id);) {
        size_t from = merger->places[charges_holder(charges, id)];
        if (!from)
            continue;
        for (struct ref_range refs = columns_refs(columns, id); refs.at < refs.end; refs.at++) {
            uint32_t target = columns->targets[refs.at];
            size_t to = merger->places[charges_holder(charges, target)];
            if (to && to != from && !count_crossing(merger, from - 1, to - 1, id, target, error))
                return false;
        }
    }
    return true;
}

static bool are_instances_of_one_field(const struct growth *growth, const struct candidate *a,
                                       const struct candidate *b)
{
    struct holder_key left = growth->holders[a->holder].key, right = growth->holders[b->holder].key;
    if (left.kind != right.kind || left.class != right.class || left.name != right.name ||
        left.is_conservative != right.is_conservative)
        return false;
    /* What one lost, the other may have got by no more than a change of the way to it. */
    return a->growth < 0 || b->growth < 0 ||
           (holder_is_users(growth, a->holder) && a->cargo.class == b->cargo.class);
}

/* Whether one points at what piles up in another, for half of so many items. */
static bool shares(const struct merger *merger, size_t from, size_t to, int64_t items)
{
    const struct growth *growth = merger->growth;
    const struct candidate *a = &merger->candidates[from], *b = &merger->candidates[to];
    /* Different things that both mention the same order are different leaks. */
    if (a->growth < 0 || (cargo_is_users(growth, a->cargo) && cargo_is_users(growth, b->cargo) &&
                          a->cargo.class != b->cargo.class))
        return false;
    return a->shared[to] >= LEAST_SHARED && a->shared[to] >= items / 2;
}

static bool are_one_leak(const struct merger *merger, size_t from, size_t to)
{
    const struct growth *growth = merger->growth;
    const struct candidate *a = &merger->candidates[from], *b = &merger->candidates[to];
    return are_instances_of_one_field(growth, a, b) ||
           (a->adjoins >> to & 1 && a->cargo.class == b->cargo.class) ||
           /* A list of recent customers has only a few of the many things that a leak points at. */
           (shares(merger, from, to, b->cargo.more_items) &&
            a->shared[to] >= a->cargo.more_items / MOST_PARTS);
}

/* A part may have to do with several leaks. It goes to one of them, and does not join them. */
static bool is_part_of(const struct merger *merger, size_t part, size_t whole)
{
    const struct growth *growth = merger->growth;
    const struct candidate *a = &merger->candidates[part], *b = &merger->candidates[whole];
    if (a->growth <= 0 || b->growth <= 0 ||
        growth->holders[b->holder].key.is_conservative >
            growth->holders[a->holder].key.is_conservative)
        return false;
    /* It has a few of the other's items. */
    if (a->cargo.more_items && a->growth < b->growth &&
        shares(merger, part, whole, a->cargo.more_items))
        return true;
    if (holder_is_users(growth, a->holder) || cargo_is_users(growth, a->cargo))
        return false;
    /* Plain values behind the same field of the user's, as a table's columns are beside its rows.
     */
    if (a->via)
        return a->via == b->via && growth->classes[a->cargo.class].kind <= CLASS_PLUMBING &&
               growth->classes[b->cargo.class].kind > CLASS_PLUMBING;
    /* What each leaked object has in use, as a request that never ends has its connection. */
    return (holder_is_users(growth, b->holder) || cargo_is_users(growth, b->cargo)) &&
           b->uses[part] >= LEAST_SHARED && b->uses[part] >= b->cargo.more_items / 2 &&
           a->cargo.more_items <= MOST_PARTS * b->cargo.more_items;
}

static size_t leader_of(const struct merger *merger, size_t at)
{
    while (merger->candidates[at].leader != at)
        at = merger->candidates[at].leader;
    return at;
}

static bool leads(const struct merger *merger, size_t left, size_t right)
{
    const struct candidate *a = &merger->candidates[left], *b = &merger->candidates[right];
    bool is_conservative = merger->growth->holders[a->holder].key.is_conservative;
    if (is_conservative != merger->growth->holders[b->holder].key.is_conservative)
        return !is_conservative;
    bool is_table = holder_is_table_of_thread_statics(merger->growth, a->holder);
    if (is_table != holder_is_table_of_thread_statics(merger->growth, b->holder))
        return !is_table;
    bool is_users = holder_is_users(merger->growth, a->holder);
    return is_users != holder_is_users(merger->growth, b->holder) ? is_users
                                                                  : a->growth > b->growth;
}

bool holders_move_figures(struct growth *growth, uint32_t from, uint32_t into, struct error *error)
{
    struct holder *source = &growth->holders[from], *target = &growth->holders[into];
    for (uint32_t id = source->first_tally; id; id = growth->tallies[id].next) {
        uint32_t sum_id = growth_tally_id(growth, into, growth->tallies[id].class, error);
        if (!sum_id)
            return false;
        struct tally *tally = &growth->tallies[id], *sum = &growth->tallies[sum_id];
        /* The path is to lead from the head to the class, so the head's own classes come first. */
        uint64_t place = (uint64_t)tally->first_place + growth->scene.charges.count;
        if (place < sum->first_place)
            sum->first_place = (uint32_t)place;
        sum->bytes_below += tally->bytes_below;
        sum->ambient_count += tally->ambient_count;
        sum->young_count += tally->young_count;
        for (size_t i = 0; i < growth->snapshot_count; i++) {
            if (tally->heaviest[i] > sum->heaviest[i])
                sum->heaviest[i] = tally->heaviest[i];
            sum->bytes[i] += tally->bytes[i];
            sum->counts[i] += tally->counts[i];
            target->bytes[i] += tally->bytes[i];
            target->counts[i] += tally->counts[i];
        }
    }
    for (size_t i = 0; i < growth->snapshot_count; i++)
        target->conservative_bytes[i] += source->conservative_bytes[i];
    *source = (struct holder){.key = source->key, .rank = source->rank, .merged_into = into};
    return true;
}

static void choose_leaders(struct merger *merger)
{
    for (size_t from = 0; from < merger->count; from++) {
        for (size_t to = 0; to < merger->count; to++) {
            size_t a = leader_of(merger, from), b = leader_of(merger, to);
            if (a != b && are_one_leak(merger, from, to))
                merger->candidates[a].leader = merger->candidates[b].leader =
                    leads(merger, a, b) ? a : b;
        }
    }
    for (size_t at = 0; at < merger->count; at++)
        merger->candidates[at].head = leader_of(merger, at);
    for (size_t part = 0; part < merger->count; part++) {
        struct candidate *each = &merger->candidates[part];
        for (size_t whole = 0; whole < merger->count && each->leader == part; whole++)
            if (leader_of(merger, whole) != part && is_part_of(merger, part, whole))
                each->leader = whole;
    }
}

/* Whether the user must let go there too. Another end of the same library's structure is no other
 * place to mend, and neither is a part. */
static bool is_elsewhere(const struct merger *merger, size_t at, size_t leader)
{
    const struct growth *growth = merger->growth;
    const struct candidate *a = &merger->candidates[at], *b = &merger->candidates[leader];
    struct holder_key key = growth->holders[a->holder].key, head = growth->holders[b->holder].key;
    if (a->growth <= 0 || key.is_conservative != head.is_conservative || a->head != leader ||
        holder_is_table_of_thread_statics(growth, a->holder))
        return false;
    return holder_is_users(growth, a->holder) ? key.class != head.class || key.name != head.name
                                              : holder_is_users(growth, b->holder);
}

static bool merge_candidates(struct merger *merger, struct error *error)
{
    struct growth *growth = merger->growth;
    choose_leaders(merger);
    for (size_t at = 0; at < merger->count; at++) {
        const struct candidate *each = &merger->candidates[at];
        const struct candidate *leader = &merger->candidates[leader_of(merger, at)];
        if (each == leader)
            continue;
        struct holder *head = &growth->holders[leader->holder];
        if (!head->also && is_elsewhere(merger, at, leader_of(merger, at)))
            head->also = each->holder;
        if (!holders_move_figures(growth, each->holder, leader->holder, error))
            return false;
    }
    return true;
}

bool holders_merge(struct growth *growth, const struct vias *vias, int64_t min_growth,
                   struct error *error)
{
    struct merger *merger = calloc(1, sizeof *merger);
    if (!merger)
        return error_no_memory(error);
    merger->growth = growth;
    merger->places = calloc(growth_holder_count(growth) + 1, sizeof *merger->places);
    bool ok =
        merger->places ? choose_candidates(merger, min_growth, error) : error_no_memory(error);
    if (ok && merger->count > 1) {
        note_vias(merger, vias);
        growth_set_aside(growth);
        ok = count_shared(merger, error) && merge_candidates(merger, error);
    }
    for (size_t at = 0; at < merger->count; at++)
        memory_large_free(merger->candidates[at].counted);
    free(merger->places);
    free(merger);
    return ok;
}
