#include "analysis/holders/search.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/holders/owners.h"
#include "base/array.h"

/* A field leads to what lies within so many references, and in no larger collection. */
enum { VIA_DEPTH = 8, VIA_WIDTH = 1024 };
enum { RECENT_FIELDS = 4096 };
/* A level of the search is wide if it has more than a sixteenth of all objects. */
enum { WIDE_LEVEL_RATIO = 16 };

#define SOURCE_MASK ((UINT64_C(1) << 48) - 1)

/* All that decides a field's holder. */
struct field_key {
    uint32_t class_id, via, is_apart;
    int32_t slot;
    uint32_t target_class; /* if the slot is not known */
};

struct recent_field {
    struct field_key key;
    uint32_t holder;
};

/* It fits two registers. A larger one is copied through the stack, which stalls the inner loop. */
struct offer {
    uint32_t object, holder;
    uint64_t source : 48; /* see `struct charge` */
    bool is_ambient : 1;  /* the source is an execution context, or was found through one */
};

struct search {
    struct growth *growth;
    const struct columns *columns;
    struct charges *charges;
    const struct vias *vias; /* NULL while those are searched for... */
    enum class_kind least;   /* ...from code of at least this kind */
    uint32_t done;           /* how many of `order` have been followed */
    uint32_t linked[2];      /* likewise, along their lists; by whether those are of waiters */

    /* A bit for each object, which is quicker to look up than its class. */
    uint64_t *settled;    /* it is where searches start, or no holder can come nearer */
    uint64_t *list_nodes; /* its class is that of a list's nodes */
    uint64_t *leaves;     /* it is in the latest wide level, and has no references */
    uint64_t *contexts;   /* it is an execution context */
    uint64_t *ambient;    /* it was found through one */
    uint64_t *starts;     /* it is alive, and searches are yet to start at its fields */

    unsigned field_turns;  /* a bit for each turn that a field was seen to wait for */
    struct offer *put_off; /* those through a side door; see `owners_is_side_door` */
    size_t put_off_count, put_off_capacity;
    struct map fields;           /* holders by `struct field_key` */
    struct recent_field *recent; /* a cache in front of `fields` */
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

static bool may_enter(const struct search *search, uint32_t object)
{
    return !bits_get(search->settled, object);
}

/* For an object that another holder, as near, has got already. */
static void contest(const struct search *search, struct offer offer, uint32_t before)
{
    const struct holder *holders = search->growth->holders;
    if (!holders[before].key.class || holders[before].key.class != holders[offer.holder].key.class)
        bits_set(search->charges->is_tied, offer.object);
    if (!outranks(search->growth, offer.holder, before))
        return;
    charges_set(search->charges, offer.object, offer.holder, offer.source);
    if (offer.is_ambient)
        bits_set(search->ambient, offer.object);
    else if (bits_get(search->ambient, offer.object))
        bits_clear(search->ambient, offer.object);
}

/* For an object that may be entered. */
static inline __attribute__((always_inline)) void take(const struct search *search,
                                                       struct offer offer, bool is_tied)
{
    struct charges *charges = search->charges;
    if (is_tied)
        bits_set(charges->is_tied, offer.object);
    if (!charges_has(charges, offer.object)) {
        bits_set(charges->is_charged, offer.object);
        charges_set(charges, offer.object, offer.holder, offer.source);
        charges->order[charges->count++] = offer.object;
        if (offer.is_ambient)
            bits_set(search->ambient, offer.object);
    } else if (charges_holder(charges, offer.object) != offer.holder) {
        contest(search, offer, charges_holder(charges, offer.object));
    }
}

/* Whoever has one timer points into the list of all timers. The list is its head's. */
static bool propose_node(struct search *search, struct offer offer, bool is_tied,
                         struct error *error)
{
    const struct growth *growth = search->growth;
    bool has_parent = offer.source <= search->columns->object_count;
    if (!owners_is_side_door(growth,
                             has_parent ? growth_class_id(growth, (uint32_t)offer.source) : 0,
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

static inline __attribute__((always_inline)) bool propose(struct search *search, struct offer offer,
                                                          bool is_tied, struct error *error)
{
    if (bits_get(search->list_nodes, offer.object))
        return propose_node(search, offer, is_tied, error);
    take(search, offer, is_tied);
    return true;
}

static inline bool is_link(const struct search *search, uint32_t from, uint32_t to)
{
    return search->vias && bits_get(search->list_nodes, from) &&
           growth_class_id(search->growth, from) == growth_class_id(search->growth, to);
}

/* What the object offers to each of its targets. */
static inline struct offer offer_from(const struct search *search, uint32_t id)
{
    return (struct offer){.holder = charges_holder(search->charges, id),
                          .source = id,
                          .is_ambient =
                              bits_get(search->ambient, id) || bits_get(search->contexts, id)};
}

/* Prefetches for a scan that will come to the references from this one on. */
static inline __attribute__((always_inline)) void expect_targets(const struct search *search,
                                                                 uint32_t ref)
{
    bits_expect(search->settled, columns_later_target(search->columns, ref, 2 * PREFETCH_DISTANCE));
    uint32_t later = columns_later_target(search->columns, ref, PREFETCH_DISTANCE);
    later = may_enter(search, later) ? later : 0;
    bits_expect(search->charges->is_charged, later);
    charges_expect(search->charges, later);
}

static inline __attribute__((always_inline)) bool follow(struct search *search, uint32_t id,
                                                         struct error *error)
{
    struct ref_range refs = columns_refs(search->columns, id);
    if (!search->vias && refs.end - refs.at > VIA_WIDTH)
        return true;
    for (const uint32_t *targets = search->columns->targets; refs.at < refs.end; refs.at++) {
        if (refs.end - refs.at > 2 * PREFETCH_DISTANCE)
            expect_targets(search, refs.at);
        if (!may_enter(search, targets[refs.at]) || is_link(search, id, targets[refs.at]))
            continue;
        struct offer offer = offer_from(search, id);
        offer.object = targets[refs.at];
        if (!propose(search, offer, bits_get(search->charges->is_tied, id), error))
            return false;
    }
    return true;
}

static inline __attribute__((always_inline)) bool
follow_each(struct search *search, const uint32_t *ids, uint32_t count, struct error *error)
{
    for (uint32_t at = 0; at < count; at++) {
        charges_expect(search->charges, columns_expect(search->columns, ids, at, count));
        if (!follow(search, ids[at], error))
            return false;
    }
    return true;
}

static bool follow_level(struct search *search, uint32_t at, uint32_t end, struct error *error)
{
    const uint32_t *order = search->charges->order;
    for (uint32_t i = at; i < end; i++)
        bits_set(search->settled, order[i]);
    return follow_each(search, order + at, end - at, error);
}

/* Such a level is often of strings, from all over the heap. Going through the heap from end to end
 * is the quicker way to see which of them have no references. */
static bool follow_wide_level(struct search *search, uint32_t at, uint32_t end, struct error *error)
{
    enum { BATCH = 1024 };
    const struct charges *charges = search->charges;
    for (uint32_t word = 0; word <= charges->object_count / 64; word++) {
        uint64_t fresh = charges->is_charged[word] & ~search->settled[word], leaves = 0;
        for (uint64_t left = fresh; left; left &= left - 1) {
            struct ref_range refs =
                columns_refs(search->columns, word * 64 + (uint32_t)__builtin_ctzll(left));
            leaves |= refs.at == refs.end ? left & -left : 0;
        }
        search->settled[word] |= fresh;
        search->leaves[word] = leaves;
    }
    uint32_t batch[BATCH] = {0};
    while (at < end) {
        uint32_t count = 0;
        for (; at < end && count < BATCH; at++) {
            batch[count] = charges->order[at];
            count += !bits_get(search->leaves, charges->order[at]);
        }
        if (!follow_each(search, batch, count, error))
            return false;
    }
    return true;
}

/* A level at a time, so that all who are as near to an object get to ask for it. */
static bool spread(struct search *search, uint32_t max_depth, struct error *error)
{
    const struct charges *charges = search->charges;
    uint32_t at = search->done;
    for (uint32_t depth = 1; at < charges->count && depth < max_depth; depth++) {
        uint32_t end = charges->count;
        if (!(end - at > charges->object_count / WIDE_LEVEL_RATIO
                  ? follow_wide_level(search, at, end, error)
                  : follow_level(search, at, end, error)))
            return false;
        at = end;
    }
    search->done = at;
    return true;
}

/* A node's place in its list is chance: a timer's depends on the core that made it. If that counted
 * as distance, what two lists share would move between them, and hide the growth of one. So lists
 * are followed when all else is done, and their nodes make one level. */
static void follow_lists(struct search *search, bool of_waiters)
{
    const struct columns *columns = search->columns;
    struct charges *charges = search->charges;
    uint32_t at = search->linked[of_waiters];
    for (; at < charges->count; at++) {
        uint32_t id = charges->order[at];
        if (!bits_get(search->list_nodes, id) ||
            growth_class_of(search->growth, id)->is_waiter != of_waiters)
            continue;
        for (struct ref_range refs = columns_refs(columns, id); refs.at < refs.end; refs.at++) {
            struct offer offer = offer_from(search, id);
            offer.object = columns->targets[refs.at];
            if (may_enter(search, offer.object) && is_link(search, id, offer.object)) {
                take(search, offer, bits_get(charges->is_tied, id));
                bits_set(search->settled, offer.object);
            }
        }
    }
    search->linked[of_waiters] = at;
}

/* A field leads to the same things whatever holds its object, so vias make no difference. */
static bool is_conservative_owner(const struct search *search, uint32_t object)
{
    return search->vias && bits_get(search->growth->scene.standing.conservative, object);
}

static uint32_t find_field_holder(struct search *search, uint32_t owner, uint32_t target,
                                  const struct field_key *place, struct error *error)
{
    struct growth *growth = search->growth;
    int64_t *known = map_insert(&search->fields, place, sizeof *place, error);
    if (!known || *known)
        return known ? (uint32_t)*known : 0;
    struct label field = growth_field_label(growth, owner, place->slot, FIELD_ANY_INDEX);
    const char *name =
        *field.text ? field.text : growth_class_name(growth, growth_class_id(growth, target));
    struct holder_key key = {.kind = *field.text ? HOLDER_FIELD : HOLDER_UNNAMED_FIELD,
                             .class = growth_class_id(growth, owner),
                             .name = growth_text_id(growth, name, error),
                             .via = place->via,
                             .is_conservative = place->is_apart};
    *known = key.name ? growth_holder_id(growth, key, error) : 0;
    return (uint32_t)*known;
}

static inline uint32_t holder_of_field(struct search *search, uint32_t owner, uint32_t ref,
                                       struct error *error)
{
    const struct growth *growth = search->growth;
    uint32_t target = search->columns->targets[ref];
    int32_t slot = columns_slot(search->columns, ref);
    bool has_via = search->vias && owners_is_one_of_few(growth, owner);
    const struct field_key key = {
        .class_id = columns_class_id(search->columns, owner),
        .via = has_via ? vias_find(search->vias, owner).holder : 0U,
        .is_apart = growth->keeps_conservative_apart && is_conservative_owner(search, owner),
        .slot = slot,
        .target_class = slot == SLOT_UNKNOWN ? growth_class_id(growth, target) : 0};
    struct recent_field *recent =
        &search->recent[(key.class_id + 509 * (uint32_t)slot + 61 * key.target_class) %
                        RECENT_FIELDS];
    if (!recent->holder || recent->key.class_id != key.class_id || recent->key.via != key.via ||
        recent->key.is_apart != key.is_apart || recent->key.slot != key.slot ||
        recent->key.target_class != key.target_class) {
        recent->key = key;
        recent->holder = find_field_holder(search, owner, target, &recent->key, error);
    }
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

/* Gives the turns that the owner's fields have, a bit each; or 0 on failure. */
static inline unsigned propose_fields_of(struct search *search, uint32_t owner, enum turn turn,
                                         struct error *error)
{
    const struct columns *columns = search->columns;
    unsigned turns = 1U << turn;
    for (struct ref_range refs = columns_refs(columns, owner); refs.at < refs.end; refs.at++) {
        struct offer offer = {.object = columns->targets[refs.at], .source = owner};
        expect_targets(search, refs.at);
        if (!may_enter(search, offer.object))
            continue;
        offer.holder = holder_of_field(search, owner, refs.at, error);
        if (!offer.holder)
            return 0;
        enum turn its_turn = turn_of_field(search, offer, turn > TURN_FINALIZER_QUEUE);
        turns |= 1U << its_turn;
        if (its_turn == turn && !propose(search, offer, false, error))
            return 0;
    }
    return turns;
}

/* Whether none of a word's objects, from its first owner to its last, leads to one that may be
 * entered. That is quicker to see than owner by owner. */
static bool lead_nowhere(const struct search *search, uint32_t word, uint64_t owners)
{
    const struct columns *columns = search->columns;
    uint32_t at = columns_refs(columns, word * 64 + (uint32_t)__builtin_ctzll(owners)).at;
    uint32_t end = columns_refs(columns, word * 64 + 63 - (uint32_t)__builtin_clzll(owners)).end;
    while (at < end && !may_enter(search, columns->targets[at]))
        at++;
    return at == end;
}

static bool propose_fields(struct search *search, enum turn turn, struct error *error)
{
    const uint64_t *conservative = search->growth->scene.standing.conservative;
    for (uint32_t word = 0; word <= search->columns->object_count / 64; word++) {
        uint64_t later = search->vias ? conservative[word] : 0, waiting = 0;
        uint64_t owners = search->starts[word] & (turn > TURN_FINALIZER_QUEUE ? later : ~later);
        if (!owners)
            continue;
        for (uint64_t left = lead_nowhere(search, word, owners) ? 0 : owners; left;
             left &= left - 1) {
            uint32_t owner = word * 64 + (uint32_t)__builtin_ctzll(left);
            unsigned turns = propose_fields_of(search, owner, turn, error);
            if (!turns)
                return false;
            if (turns >> turn > 1) {
                search->field_turns |= turns;
                waiting |= left & -left;
            }
        }
        search->starts[word] &= ~owners | waiting;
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
        struct offer offer = {.object = root->object_id,
                              .holder = growth_root_holder(growth, root, error),
                              .source = charges_source_of_root(search->charges, i) & SOURCE_MASK};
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
    for (uint32_t id = 0;
         holder && bits_advance(scene->standing.unrooted, scene->columns.object_count, &id);)
        if (may_enter(search, id))
            take(search, (struct offer){.object = id, .holder = holder}, false);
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
        while (opens_side_doors && search->put_off_count) {
            struct offer offer = search->put_off[--search->put_off_count];
            if (may_enter(search, offer.object))
                take(search, offer, false);
        }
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

static bool starts_search(const struct search *search, const struct growth_class *class)
{
    /* The compiler's classes are taken for the program's own. */
    return class->is_owner &&
           (search->vias || (class->is_single && !class->extends_library &&
                             (class->kind >= search->least || class->kind == CLASS_GENERATED)));
}

static bool select_by_class(struct search *search, struct error *error)
{
    const struct growth *growth = search->growth;
    const struct scene *scene = &growth->scene;
    uint32_t limit = class_catalog_limit(scene->heap->catalog);
    uint32_t context = growth_class_named(growth, "System.Threading.ExecutionContext");
    uint8_t *flags = memory_array(limit, sizeof *flags);
    if (!flags)
        return error_no_memory(error);
    uint64_t *const sets[] = {search->settled, search->list_nodes, search->contexts};
    for (uint32_t id = 1; id < limit; id++) {
        const struct growth_class *class = &growth->classes[scene->classes[id]];
        flags[id] = (uint8_t)(starts_search(search, class) | class->is_list_node << 1 |
                              (scene->classes[id] == context) << 2);
    }
    columns_select(search->columns, flags, sets, COUNT_OF(sets));
    free(flags);
    return true;
}

static bool open_search(struct search *search, struct error *error)
{
    const struct scene *scene = &search->growth->scene;
    uint32_t count = scene->columns.object_count;
    search->columns = &scene->columns;
    search->settled = object_set_new(count);
    search->list_nodes = object_set_new(count);
    search->leaves = object_set_new(count);
    search->contexts = object_set_new(count);
    search->ambient = object_set_new(count);
    search->starts = object_set_new(count);
    search->recent = memory_array(RECENT_FIELDS, sizeof *search->recent);
    if (!search->settled || !search->list_nodes || !search->leaves || !search->contexts ||
        !search->ambient || !search->starts || !search->recent)
        return error_no_memory(error);
    if (!charges_create(scene->heap, search->charges, error) || !select_by_class(search, error))
        return false;
    for (uint32_t id = 0; bits_advance(scene->standing.conservative, count, &id);)
        if (growth_class_of(search->growth, id)->must_be_precise)
            bits_clear(search->settled, id);
    for (size_t word = 0; word <= count / 64; word++)
        if (search->settled[word])
            search->starts[word] = search->settled[word] & scene->standing.alive[word];
    return true;
}

static void close_search(struct search *search)
{
    memory_large_free(search->settled);
    memory_large_free(search->list_nodes);
    memory_large_free(search->leaves);
    memory_large_free(search->contexts);
    memory_large_free(search->ambient);
    memory_large_free(search->starts);
    free(search->recent);
    free(search->put_off);
    map_free(&search->fields);
}

static bool find_vias(struct growth *growth, enum class_kind least, bool only_of_few,
                      struct vias *vias, struct error *error)
{
    struct charges tree = {0};
    struct search search = {.growth = growth, .charges = &tree, .least = least};
    *vias = (struct vias){0};
    bool ok = open_search(&search, error) &&
              propose_roots(&search, TURN_FIELDS_AND_STATICS, error) &&
              propose_fields(&search, TURN_FIELDS_AND_STATICS, error) &&
              spread(&search, VIA_DEPTH, error) &&
              charges_check(&tree, growth_holder_count(growth), error) &&
              vias_collect(growth, &tree, only_of_few, vias, error);
    close_search(&search);
    charges_free(&tree);
    return ok;
}

bool search_vias(struct growth *growth, enum class_kind least, struct vias *vias,
                 struct error *error)
{
    return find_vias(growth, least, false, vias, error);
}

bool search_charge(struct growth *growth, struct error *error)
{
    struct scene *scene = &growth->scene;
    struct vias vias;
    struct search search = {.growth = growth, .charges = &scene->charges, .vias = &vias};
    bool ok =
        find_vias(growth, CLASS_THIRD_PARTY, true, &vias, error) && open_search(&search, error);
    enum turn end = scene->has_conservative_roots ? TURN_COUNT : TURN_CONSERVATIVE_FIELDS;
    for (enum turn turn = 0; ok && turn < end; turn++)
        ok = take_turn(&search, turn, error);
    for (uint32_t id = 0; ok && bits_advance(search.contexts, scene->columns.object_count, &id);)
        bits_set(search.ambient, id);
    scene->ambient = search.ambient;
    search.ambient = NULL;
    close_search(&search);
    free(vias.items);
    return ok && charges_check(&scene->charges, growth_holder_count(growth), error);
}

static bool is_field_of(const struct growth *growth, uint32_t owner, int32_t slot, uint32_t holder)
{
    struct holder_key key = growth->holders[holder].key;
    return strcmp(growth_field_label(growth, owner, slot, FIELD_ANY_INDEX).text,
                  key.kind == HOLDER_FIELD ? growth_text(growth, key.name) : "") == 0;
}

/* Of several references that would do, the search takes the first; but it opens side doors from
 * the last to the first. */
int32_t search_slot_of(const struct growth *growth, uint32_t object)
{
    const struct columns *columns = &growth->scene.columns;
    const struct charges *charges = &growth->scene.charges;
    uint32_t parent = charges_parent(charges, object);
    if (!parent)
        return charges_root(charges, object);
    bool takes_last = owners_is_side_door(growth, growth_class_id(growth, parent),
                                          growth_class_id(growth, object));
    struct ref_range refs = columns_refs(columns, parent);
    while (refs.at < refs.end) {
        uint32_t ref = takes_last ? --refs.end : refs.at++;
        if (columns->targets[ref] == object &&
            (charges_has(charges, parent) || is_field_of(growth, parent, columns_slot(columns, ref),
                                                         charges_holder(charges, object))))
            return columns_slot(columns, ref);
    }
    return SLOT_UNKNOWN;
}
