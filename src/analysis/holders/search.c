#include "analysis/holders/search.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/holders/owners.h"
#include "base/array.h"

/* A field leads to what lies within so many references, and in no larger collection. */
enum { VIA_DEPTH = 8, VIA_WIDTH = 1024 };
/* A table is a registry, such as a DI container has, if so many entries lead to singletons. */
enum { REGISTRY_ENTRIES = 8 };
/* The instances of an owner class are told apart by what holds them, if they are no more. */
enum { FEW_INSTANCES = 64 };
enum { CHARGES_PER_OBJECT = 17 };
enum { RECENT_FIELDS = 4096 };

/* All that decides a field's holder. */
struct field_key {
    uint32_t class_id, slot, via, is_apart;
    uint32_t target_class; /* if the slot is not known */
};

struct recent_field {
    struct field_key key;
    uint32_t holder;
};

struct offer {
    uint32_t object, holder, parent;
    int32_t slot;
};

struct search {
    struct growth *growth;
    struct charges *charges;
    const struct charges *vias; /* NULL while those are searched for... */
    enum class_kind least;      /* ...from code of at least this kind */
    uint32_t done;              /* how many of `order` have been followed */
    uint32_t linked[2];         /* likewise, along their lists; by whether those are of waiters */
    uint64_t *settled;    /* a bit each: it is where searches start, or no holder can come nearer */
    uint64_t *list_nodes; /* likewise, as their classes are slow to look up */
    uint64_t *starts;     /* likewise: it is alive, and searches start at its fields */
    unsigned field_turns; /* a bit for each turn that a field was seen to wait for */
    struct offer *put_off;
    size_t put_off_count, put_off_capacity;
    struct map fields;           /* holders by `struct field_key` */
    struct recent_field *recent; /* some of those by class id and slot, which needs no hash */
};

/* By names alone, so that every snapshot decides a tie alike. */
static bool outranks(const struct growth *growth, uint32_t left, uint32_t right)
{
    const struct holder *a = &growth->holders[left], *b = &growth->holders[right];
    int order = a->rank - b->rank;
    if (!order)
        order = strcmp(growth_class_name(growth, a->key.class),
                       growth_class_name(growth, b->key.class));
    if (!order)
        order = strcmp(growth_text(growth, a->key.name), growth_text(growth, b->key.name));
    return order ? order < 0 : left < right;
}

static bool starts_search(const struct search *search, uint32_t object,
                          const struct growth_class *class)
{
    /* The compiler's classes are taken for the program's own. */
    return class->is_owner && growth_is_owner(search->growth, object) &&
           (search->vias || (class->is_single && !class->extends_library &&
                             (class->kind >= search->least || class->kind == CLASS_GENERATED)));
}

static bool may_enter(const struct search *search, uint32_t object)
{
    return !bits_get(search->settled, object);
}

static void take(struct search *search, struct offer offer, bool is_tied)
{
    struct charges *charges = search->charges;
    const struct holder *holders = search->growth->holders;
    uint32_t before = charges->holders[offer.object];
    if (bits_get(search->settled, offer.object))
        return;
    if (is_tied || (before && before != offer.holder &&
                    (!holders[before].key.class ||
                     holders[before].key.class != holders[offer.holder].key.class)))
        bits_set(charges->is_tied, offer.object);
    if (before && (before == offer.holder || !outranks(search->growth, offer.holder, before)))
        return;
    if (!before)
        charges->order[charges->count++] = offer.object;
    charges->holders[offer.object] = offer.holder;
    charges->parents[offer.object] = offer.parent;
    charges->slots[offer.object] = offer.slot;
}

/* Whoever has one timer points into the list of all timers. The list is its head's. */
static bool propose(struct search *search, struct offer offer, bool is_tied, struct error *error)
{
    const struct growth *growth = search->growth;
    if (!bits_get(search->list_nodes, offer.object) ||
        !owners_is_side_door(growth, offer.parent ? growth_class_id(growth, offer.parent) : 0,
                             growth_class_id(growth, offer.object))) {
        take(search, offer, is_tied);
        return true;
    }
    if (!array_reserve(&search->put_off, &search->put_off_capacity, search->put_off_count + 1,
                       error))
        return false;
    search->put_off[search->put_off_count++] = offer;
    return true;
}

static bool is_link(const struct search *search, uint32_t from, uint32_t to)
{
    return search->vias && bits_get(search->list_nodes, from) &&
           growth_class_id(search->growth, from) == growth_class_id(search->growth, to);
}

/* A level at a time, so that all who are as near to an object get to ask for it. */
static bool spread(struct search *search, uint32_t max_depth, struct error *error)
{
    const struct graph *graph = &search->growth->scene.graph;
    struct charges *charges = search->charges;
    for (uint32_t depth = 1; search->done < charges->count && depth < max_depth; depth++) {
        uint32_t end = charges->count;
        for (uint32_t i = search->done; i < end; i++)
            bits_set(search->settled, charges->order[i]);
        for (; search->done < end; search->done++) {
            uint32_t id = charges->order[search->done];
            if (!search->vias && graph->first_ref[id + 1] - graph->first_ref[id] > VIA_WIDTH)
                continue;
            for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++) {
                struct offer offer = {graph->targets[ref], charges->holders[id], id,
                                      graph->slots[ref]};
                if (may_enter(search, offer.object) && !is_link(search, id, offer.object) &&
                    !propose(search, offer, bits_get(charges->is_tied, id), error))
                    return false;
            }
        }
    }
    return true;
}

/* A node's place in its list is chance: a timer's depends on the core that made it. If that counted
 * as distance, what two lists share would move between them, and hide the growth of one. So lists
 * are followed when all else is done, and their nodes make one level. */
static void follow_lists(struct search *search, bool of_waiters)
{
    const struct graph *graph = &search->growth->scene.graph;
    struct charges *charges = search->charges;
    for (uint32_t *linked = &search->linked[of_waiters]; *linked < charges->count; ++*linked) {
        uint32_t id = charges->order[*linked];
        if (!bits_get(search->list_nodes, id) ||
            growth_class_of(search->growth, id)->is_waiter != of_waiters)
            continue;
        for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++) {
            struct offer offer = {graph->targets[ref], charges->holders[id], id, graph->slots[ref]};
            if (is_link(search, id, offer.object)) {
                take(search, offer, bits_get(charges->is_tied, id));
                bits_set(search->settled, offer.object);
            }
        }
    }
}

/* A field leads to the same things whatever holds its object, so vias make no difference. */
static bool is_conservative_owner(const struct search *search, uint32_t object)
{
    return search->vias && heap_is_only_conservative(search->growth->scene.heap, object);
}

static uint32_t find_field_holder(struct search *search, struct offer offer,
                                  const struct field_key *place, struct error *error)
{
    struct growth *growth = search->growth;
    int64_t *known = map_insert(&search->fields, place, sizeof *place, error);
    if (!known || *known)
        return known ? (uint32_t)*known : 0;
    struct label field =
        heap_field_label(growth->scene.heap, offer.parent, offer.slot, FIELD_ANY_INDEX);
    const char *name =
        *field.text ? field.text : growth_class_name(growth, growth_class_id(growth, offer.object));
    struct holder_key key = {.kind = *field.text ? HOLDER_FIELD : HOLDER_UNNAMED_FIELD,
                             .class = growth_class_id(growth, offer.parent),
                             .name = growth_text_id(growth, name, error),
                             .via = place->via,
                             .is_conservative = place->is_apart};
    *known = key.name ? growth_holder_id(growth, key, error) : 0;
    return (uint32_t)*known;
}

static uint32_t holder_of_field(struct search *search, struct offer offer, uint32_t via,
                                struct error *error)
{
    const struct growth *growth = search->growth;
    struct field_key key = {
        .class_id = growth->scene.heap->class_ids[offer.parent],
        .slot = (uint32_t)offer.slot,
        .via = via,
        .is_apart = growth->keeps_conservative_apart && is_conservative_owner(search, offer.parent),
        .target_class = offer.slot == SLOT_UNKNOWN ? growth_class_id(growth, offer.object) : 0};
    struct recent_field *recent = &search->recent[(key.class_id + 509 * key.slot) % RECENT_FIELDS];
    if (!recent->holder || memcmp(&recent->key, &key, sizeof key) != 0)
        *recent = (struct recent_field){key, find_field_holder(search, offer, &key, error)};
    return recent->holder;
}

/* Each turn's search is finished before the next begins. */
enum turn {
    TURN_FIELDS_AND_STATICS,
    TURN_LOCALS, /* a request in flight may have a copy of a table, and be nearer to its items */
    TURN_THREAD_STATICS,
    TURN_HANDLES,
    TURN_STACKS,
    TURN_AWAITERS, /* what an async method waits for just now passes as a stack's slots do */
    TURN_OTHERS,
    /* A name that ever more statics have is that of a class in ever more load contexts. Dumps list
     * these as roots, although they live only as long as something else keeps their context. */
    TURN_STATICS_OF_COPIES,
    TURN_SIDE_DOORS,
    TURN_FINALIZER_QUEUE,
    TURN_CONSERVATIVE_FIELDS, /* of owners that only conservative roots reach */
    TURN_CONSERVATIVE_ROOTS,
    TURN_COUNT
};

static enum turn turn_of(const struct growth *growth, uint32_t id, bool is_conservative)
{
    static const enum turn turns[ROOT_KIND_COUNT] = {[ROOT_STATIC] = TURN_FIELDS_AND_STATICS,
                                                     [ROOT_THREAD_STATIC] = TURN_THREAD_STATICS,
                                                     [ROOT_STRONG] = TURN_HANDLES,
                                                     [ROOT_PINNED] = TURN_HANDLES,
                                                     [ROOT_STACK] = TURN_STACKS,
                                                     [ROOT_OTHER] = TURN_OTHERS,
                                                     [ROOT_FINALIZER_QUEUE] = TURN_FINALIZER_QUEUE};
    const struct holder *holder = &growth->holders[id];
    if (is_conservative)
        return holder->key.kind >= ROOT_KIND_COUNT && !holder->is_awaiter ? TURN_CONSERVATIVE_FIELDS
                                                                          : TURN_CONSERVATIVE_ROOTS;
    if (holder->key.kind >= ROOT_KIND_COUNT)
        return holder->is_awaiter ? TURN_AWAITERS : TURN_FIELDS_AND_STATICS;
    bool multiplies = holder->root_counts[1] > holder->root_counts[0] && holder->root_counts[1] > 1;
    return multiplies ? TURN_STATICS_OF_COPIES : turns[holder->key.kind];
}

static enum turn turn_of_field(const struct search *search, struct offer offer,
                               bool is_conservative)
{
    const struct growth *growth = search->growth;
    enum turn turn = turn_of(growth, offer.holder, is_conservative);
    bool may_be_copy = search->vias && growth->holders[offer.holder].is_local &&
                       growth_class_of(growth, offer.object)->kind == CLASS_CONTAINER;
    return turn == TURN_FIELDS_AND_STATICS && may_be_copy ? TURN_LOCALS : turn;
}

/* The first id from this one on whose bit is set, or 0. */
static uint32_t next_with_bit(const uint64_t *bits, uint64_t id, uint32_t last_id)
{
    for (; id <= last_id; id = (id | 63) + 1) {
        uint64_t rest = bits[id / 64] >> id % 64;
        if (rest)
            return (uint32_t)id + (uint32_t)__builtin_ctzll(rest);
    }
    return 0;
}

static bool propose_fields(struct search *search, enum turn turn, struct error *error)
{
    const struct growth *growth = search->growth;
    const struct graph *graph = &growth->scene.graph;
    uint32_t ref_count = graph->first_ref[graph->object_count + 1];
    for (uint32_t id = 0; (id = next_with_bit(search->starts, id + 1, graph->object_count));) {
        const struct growth_class *class = growth_class_of(growth, id);
        bool is_conservative = is_conservative_owner(search, id);
        if (is_conservative != (turn > TURN_FINALIZER_QUEUE))
            continue;
        bool is_one_of_few =
            !class->is_single && class->counts[growth->snapshot_count - 1] <= FEW_INSTANCES;
        uint32_t via = search->vias && is_one_of_few ? search->vias->holders[id] : 0;
        for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++) {
            struct offer offer = {graph->targets[ref], 0, id, graph->slots[ref]};
            if (ref_count - ref > PREFETCH_DISTANCE)
                prefetch_charge(search->charges, graph->targets[ref + PREFETCH_DISTANCE]);
            if (!may_enter(search, offer.object))
                continue;
            offer.holder = holder_of_field(search, offer, via, error);
            if (!offer.holder)
                return false;
            enum turn its_turn = turn_of_field(search, offer, is_conservative);
            search->field_turns |= 1U << its_turn;
            if (its_turn == turn && !propose(search, offer, false, error))
                return false;
        }
    }
    return true;
}

static bool propose_roots(struct search *search, enum turn turn, struct error *error)
{
    struct growth *growth = search->growth;
    const struct heap *heap = growth->scene.heap;
    for (size_t i = 0; i < heap->root_count; i++) {
        const struct root *root = &heap->roots[i];
        if (root->kind > growth->last_judged_kind || !may_enter(search, root->object_id))
            continue;
        struct offer offer = {root->object_id, growth_root_holder(growth, root, error), 0,
                              (int32_t)i};
        if (!offer.holder)
            return false;
        if (turn_of(growth, offer.holder, root->is_conservative) == turn &&
            (search->vias || holder_is_users(growth, offer.holder)) &&
            !propose(search, offer, false, error))
            return false;
    }
    return true;
}

/* What a full collection has spared, although the snapshot has no root for it. */
static bool propose_unrooted(struct search *search, struct error *error)
{
    const struct scene *scene = &search->growth->scene;
    uint32_t holder =
        growth_holder_id(search->growth, (struct holder_key){.kind = ROOT_OTHER}, error);
    for (uint32_t id = 1; holder && id <= scene->heap->object_count; id++)
        if (!heap_is_reached(scene->heap, id) && !scene->heap->paths.parents[id] &&
            bits_get(scene->alive, id) && may_enter(search, id))
            take(search, (struct offer){id, holder, 0, VIA_NO_ROOT}, false);
    return holder;
}

static bool take_turn(struct search *search, enum turn turn, struct error *error)
{
    /* The first turn sees every field but those of conservative owners. */
    bool has_fields = turn == TURN_FIELDS_AND_STATICS || turn >= TURN_CONSERVATIVE_FIELDS ||
                      (search->field_turns & 1U << turn);
    bool opens_side_doors = turn >= TURN_SIDE_DOORS && turn != TURN_CONSERVATIVE_FIELDS;
    if (!propose_roots(search, turn, error) ||
        (has_fields && !propose_fields(search, turn, error)) ||
        (turn == TURN_OTHERS && !propose_unrooted(search, error)))
        return false;
    do {
        for (; opens_side_doors && search->put_off_count; search->put_off_count--)
            take(search, search->put_off[search->put_off_count - 1], false);
        if (!spread(search, UINT32_MAX, error))
            return false;
        /* A call that waits at a semaphore is its, and not the token's or timer's that can end it.
         */
        follow_lists(search, true);
        if (search->done == search->charges->count)
            follow_lists(search, false);
    } while (search->done < search->charges->count || (opens_side_doors && search->put_off_count));
    return true;
}

static bool open_search(struct search *search, struct error *error)
{
    uint32_t count = search->growth->scene.heap->object_count;
    size_t limit = (size_t)count + 1;
    struct charges *charges = search->charges;
    if (!memory_require((uint64_t)CHARGES_PER_OBJECT * count, count, error))
        return false;
    *charges = (struct charges){.holders = memory_array(limit, sizeof *charges->holders),
                                .parents = memory_array(limit, sizeof *charges->parents),
                                .slots = memory_array(limit, sizeof *charges->slots),
                                .order = memory_array(limit, sizeof *charges->order),
                                .is_tied = bits_new(count)};
    search->settled = bits_new(count);
    search->list_nodes = bits_new(count);
    search->starts = bits_new(count);
    search->recent = memory_array(RECENT_FIELDS, sizeof *search->recent);
    if (!charges->holders || !charges->parents || !charges->slots || !charges->order ||
        !charges->is_tied || !search->settled || !search->list_nodes || !search->starts ||
        !search->recent)
        return error_no_memory(error);
    for (uint32_t id = 1; id <= count; id++) {
        const struct growth_class *class = growth_class_of(search->growth, id);
        if (starts_search(search, id, class)) {
            bits_set(search->settled, id);
            if (bits_get(search->growth->scene.alive, id))
                bits_set(search->starts, id);
        }
        if (class->is_list_node)
            bits_set(search->list_nodes, id);
    }
    return true;
}

static void close_search(struct search *search)
{
    free(search->settled);
    free(search->list_nodes);
    free(search->starts);
    free(search->recent);
    free(search->put_off);
    map_free(&search->fields);
}

/* A field that leads to a registry leads to all of the program, and so tells nothing. */
static bool forget_registries(const struct growth *growth, struct charges *vias,
                              struct error *error)
{
    enum { IS_REGISTERED = UINT8_MAX };
    /* By object: how many of its children are singletons or lead to one; or that mark. */
    uint8_t *entries = memory_array((size_t)growth->scene.heap->object_count + 1, sizeof *entries);
    if (!entries)
        return error_no_memory(error);
    for (uint32_t i = vias->count; i-- > 0;) {
        uint32_t id = vias->order[i], parent = vias->parents[id];
        if (entries[parent] < REGISTRY_ENTRIES &&
            (entries[id] || growth_class_of(growth, id)->is_single))
            entries[parent]++;
    }
    for (uint32_t i = 0; i < vias->count; i++) {
        uint32_t id = vias->order[i], parent = vias->parents[id];
        bool is_table = growth_class_of(growth, id)->kind == CLASS_CONTAINER;
        bool is_registered =
            (is_table && entries[id] == REGISTRY_ENTRIES) || entries[parent] == IS_REGISTERED;
        if (is_registered) {
            entries[id] = IS_REGISTERED;
            vias->holders[id] = 0;
        }
    }
    free(entries);
    return true;
}

bool search_vias(struct growth *growth, enum class_kind least, struct charges *vias,
                 struct error *error)
{
    struct search search = {.growth = growth, .charges = vias, .least = least};
    *vias = (struct charges){0};
    bool ok = open_search(&search, error) &&
              propose_roots(&search, TURN_FIELDS_AND_STATICS, error) &&
              propose_fields(&search, TURN_FIELDS_AND_STATICS, error) &&
              spread(&search, VIA_DEPTH, error) && forget_registries(growth, vias, error);
    close_search(&search);
    /* Only the holders are of use, and memory may be short. */
    struct charges kept = {.holders = vias->holders, .is_tied = vias->is_tied};
    vias->holders = NULL;
    vias->is_tied = NULL;
    charges_free(vias);
    *vias = kept;
    return ok;
}

bool search_charge(struct growth *growth, struct error *error)
{
    struct charges vias;
    struct search search = {.growth = growth, .charges = &growth->scene.charges, .vias = &vias};
    bool ok = search_vias(growth, CLASS_THIRD_PARTY, &vias, error) && open_search(&search, error);
    enum turn end = growth->scene.has_conservative_roots ? TURN_COUNT : TURN_CONSERVATIVE_FIELDS;
    for (enum turn turn = 0; ok && turn < end; turn++)
        ok = take_turn(&search, turn, error);
    close_search(&search);
    charges_free(&vias);
    return ok;
}

void charges_free(struct charges *charges)
{
    free(charges->holders);
    free(charges->parents);
    free(charges->slots);
    free(charges->order);
    free(charges->is_tied);
    *charges = (struct charges){0};
}
