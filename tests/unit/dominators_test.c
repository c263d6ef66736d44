#include <stdio.h>
#include <string.h>

#include "analysis/dominator_tree.h"
#include "analysis/dominators.h"
#include "analysis/knotted.h"
#include "analysis/memory.h"
#include "analysis/reach.h"
#include "analysis/semi_nca.h"
#include "base/array.h"
#include "suite.h"

enum { MAX = 40, MAX_ROOTS = 6, GRAPHS = 4000 };

struct sample {
    uint32_t count;
    bool refers[MAX + 1][MAX + 1];
    uint64_t sizes[MAX + 1];
    struct root roots[MAX_ROOTS];
    size_t root_count;
    uint64_t marked[ROOTS_ALL + 1]; /* by `enum root_choice` */
    struct path_tree paths;
    struct dominator_tree tree;
};

/* Some are near each other, and some are not. */
static int32_t slot_for(uint32_t target)
{
    return 8 * (int32_t)target - 20;
}

/* From near-trees to dense graphs, with long chains, self-references and repeated references. */
static void make_graph(uint64_t seed, struct sample *sample, struct graph *graph)
{
    struct error error;
    uint32_t count = 1 + (uint32_t)(seeded_random(&seed) % MAX), refs = 0;
    uint64_t degree = 2 + seeded_random(&seed) % 4, spread = seeded_random(&seed) % 3;
    *sample = (struct sample){.count = count, .root_count = seeded_random(&seed) % (MAX_ROOTS + 1)};
    REQUIRE(graph_create(count, count * 5, graph, &error));
    for (uint32_t id = 1; id <= count; id++) {
        uint64_t random = seeded_random(&seed);
        sample->sizes[id] = random >> (random % 32 ? 33 + random / 32 % 24 : 24);
        for (uint64_t left = seeded_random(&seed) % degree + (spread == 0); left > 0; left--) {
            uint64_t step = seeded_random(&seed) % (spread ? count : 5);
            uint32_t to = 1 + (uint32_t)((id + count * 2 - 2 + step) % count);
            sample->refers[id][to] = true;
            graph->slots[refs] = slot_for(to);
            graph->targets[refs++] = to;
        }
        graph->first_ref[id + 1] = refs;
    }
    for (size_t i = 0; i < sample->root_count; i++) {
        static const struct root kinds[] = {{.kind = ROOT_STATIC},
                                            {.kind = ROOT_STACK},
                                            {.kind = ROOT_FINALIZER_QUEUE},
                                            {.kind = ROOT_STACK, .is_conservative = true},
                                            {.kind = ROOT_STACK, .is_conservative = true}};
        sample->roots[i] = kinds[seeded_random(&seed) % COUNT_OF(kinds)];
        sample->roots[i].object_id = 1 + (uint32_t)(seeded_random(&seed) % count);
    }
}

/* Frees the graph. */
static uint32_t *find_dominators(struct graph *graph, const struct root *roots, size_t root_count,
                                 struct path_tree *paths)
{
    struct error error;
    struct delta_list slots = {.deltas = memory_large(graph->ref_count, 1)};
    REQUIRE(slots.deltas);
    for (uint32_t ref = 0; ref < graph->ref_count; ref++)
        REQUIRE(delta_list_put(&slots, ref, ref ? (uint32_t)graph->slots[ref - 1] : 0,
                               (uint32_t)graph->slots[ref], &error));
    struct path_choices choices;
    struct cross_refs cross;
    uint32_t *dominators;
    REQUIRE(path_tree_search(graph, roots, root_count, paths, &choices, &error));
    REQUIRE(path_tree_find_via(graph, &slots, roots, root_count, &choices, paths, &error));
    REQUIRE(path_tree_find_parents(graph, &choices, paths, &error));
    REQUIRE(cross_refs_take(graph, roots, root_count, paths, &choices, &cross, &error));
    REQUIRE(dominators_find(&cross, paths, NULL, &dominators, &error));
    path_choices_free(&choices);
    delta_list_free(&slots);
    return dominators;
}

static void weigh(struct sample *sample)
{
    struct error error;
    uint16_t small[MAX + 1];
    struct large_size large[MAX];
    struct object_sizes sizes = {.small = small, .large = large};
    for (uint32_t id = 1; id <= sample->count; id++) {
        uint64_t size = sample->sizes[id];
        small[id] = (uint16_t)(size < SIZE_IS_LARGE ? size : SIZE_IS_LARGE);
        if (size >= SIZE_IS_LARGE)
            large[sizes.large_count++] = (struct large_size){.size = size, .id = id};
    }
    REQUIRE(tree_weigh(&sample->tree, sample->count, sample->paths.order, &sizes, &error));
}

static void solve(uint64_t seed, struct sample *sample)
{
    struct graph graph;
    struct error error;
    make_graph(seed, sample, &graph);
    for (enum root_choice choice = ROOTS_PRECISE; choice <= ROOTS_ALL; choice++)
        REQUIRE(reach_mark(&graph, sample->roots, sample->root_count, choice,
                           &sample->marked[choice], &error));
    sample->tree.dominators =
        find_dominators(&graph, sample->roots, sample->root_count, &sample->paths);
    REQUIRE(tree_list_children(&sample->tree, sample->count, &error));
    weigh(sample);
    REQUIRE(sample->paths.parents);
}

static void discard(struct sample *sample)
{
    path_tree_free(&sample->paths);
    tree_free(&sample->tree);
}

static uint64_t bit(uint32_t id)
{
    return UINT64_C(1) << id;
}

static uint64_t one_hop_on(const struct sample *sample, uint64_t set)
{
    uint64_t next = set;
    for (uint32_t from = 1; from <= sample->count; from++)
        for (uint32_t to = 1; set & bit(from) && to <= sample->count; to++)
            next |= sample->refers[from][to] ? bit(to) : 0;
    return next;
}

static uint64_t reach(const struct sample *sample, uint64_t starts, uint64_t removed)
{
    uint64_t set = starts & ~removed;
    for (uint64_t before = 0; set != before;) {
        before = set;
        set = one_hop_on(sample, set) & ~removed;
    }
    return set;
}

static uint64_t rooted(const struct sample *sample, enum root_kind last_kind)
{
    uint64_t set = 0;
    for (size_t i = 0; i < sample->root_count; i++)
        set |= sample->roots[i].kind <= last_kind ? bit(sample->roots[i].object_id) : 0;
    return set;
}

static uint64_t rooted_as(const struct sample *sample, bool is_conservative)
{
    uint64_t set = 0;
    for (const struct root *root = sample->roots; root < sample->roots + sample->root_count; root++)
        set |= root->is_conservative == is_conservative ? bit(root->object_id) : 0;
    return set;
}

static uint64_t topmost(const struct sample *sample)
{
    uint64_t set = 0;
    for (uint32_t id = 1; id <= sample->count; id++)
        set |= !sample->paths.parents[id] && sample->paths.via[id] == VIA_NO_ROOT ? bit(id) : 0;
    return set;
}

/* By the definition: what its own part of the heap loses when the object is taken away. */
static uint64_t dominated_by(const struct sample *sample, uint32_t id)
{
    const uint64_t starts[] = {rooted_as(sample, false), rooted_as(sample, true), topmost(sample)};
    uint64_t earlier = 0;
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        uint64_t part = reach(sample, starts[i], earlier);
        if (part & bit(id))
            return part & ~reach(sample, starts[i], earlier | bit(id));
        earlier |= part;
    }
    return 0;
}

static bool matches_the_definition(const struct sample *sample)
{
    uint64_t sets[MAX + 1] = {UINT64_MAX};
    for (uint32_t id = 1; id <= sample->count; id++)
        sets[id] = dominated_by(sample, id);
    for (uint32_t id = 1; id <= sample->count; id++) {
        uint64_t retained = 0;
        uint32_t nearest = 0, listed = 0;
        for (uint32_t other = 1; other <= sample->count; other++) {
            retained += sets[id] & bit(other) ? sample->sizes[other] : 0;
            if (other != id && sets[other] & bit(id) && sets[nearest] & bit(other))
                nearest = other;
        }
        const uint32_t *first_child = &sample->tree.first_child[nearest];
        for (uint32_t at = first_child[0]; at < first_child[1]; at++)
            listed += sample->tree.children[at] == id;
        if (sample->tree.dominators[id] != nearest ||
            tree_retained(&sample->tree, id) != retained || listed != 1)
            return false;
    }
    return true;
}

static bool paths_are_shortest_from_statics(const struct sample *sample)
{
    uint64_t within[MAX + 1] = {rooted(sample, ROOT_STATIC)};
    for (size_t hops = 1; hops <= MAX; hops++)
        within[hops] = one_hop_on(sample, within[hops - 1]);
    uint64_t reached = reach(sample, rooted(sample, ROOT_OTHER), 0);
    for (uint32_t id = 1; id <= sample->count; id++) {
        uint32_t at = id, hops = 0;
        for (; sample->paths.parents[at] && hops < MAX; at = sample->paths.parents[at], hops++)
            if (!sample->refers[sample->paths.parents[at]][at] ||
                sample->paths.via[at] != slot_for(at))
                return false;
        if (bits_get(sample->paths.reached, id) != ((reached & bit(id)) != 0))
            return false;
        if (within[MAX] & bit(id) && (sample->roots[sample->paths.via[at]].kind != ROOT_STATIC ||
                                      (hops > 0 && within[hops - 1] & bit(id))))
            return false;
    }
    return true;
}

static bool precise_roots_come_first(const struct sample *sample)
{
    uint64_t precise = reach(sample, rooted_as(sample, false), 0);
    uint64_t conservative = reach(sample, rooted_as(sample, true), 0);
    for (uint32_t id = 1; id <= sample->count; id++) {
        uint32_t start = id;
        while (sample->paths.parents[start])
            start = sample->paths.parents[start];
        if ((precise | conservative) & bit(id) &&
            sample->roots[sample->paths.via[start]].is_conservative != !(precise & bit(id)))
            return false;
    }
    return *sample->paths.precise == precise && sample->marked[ROOTS_PRECISE] == precise &&
           sample->marked[ROOTS_CONSERVATIVE] == conservative &&
           sample->marked[ROOTS_ALL] == (precise | conservative);
}

/* Whatever reaches a topmost holder is on a cycle with it, and is no such holder itself. */
static bool holders_are_topmost(const struct sample *sample)
{
    uint64_t holders = topmost(sample), all = (bit(sample->count) - 1) << 1;
    for (uint32_t id = 1; id <= sample->count; id++) {
        uint64_t below = reach(sample, bit(id), 0) & holders & ~bit(id);
        for (uint32_t holder = 1; holder <= sample->count; holder++)
            if (below & bit(holder) &&
                (holders & bit(id) || !(reach(sample, bit(holder), 0) & bit(id))))
                return false;
    }
    return reach(sample, holders | rooted(sample, ROOT_OTHER), 0) == all;
}

static void check_random_graphs(bool (*holds)(const struct sample *), uint64_t count)
{
    struct sample sample;
    for (uint64_t seed = 1; seed <= count; seed++) {
        solve(seed, &sample);
        bool is_right = holds(&sample);
        discard(&sample);
        if (!is_right)
            printf("wrong for seed %llu\n", (unsigned long long)seed);
        REQUIRE(is_right);
    }
}

static void dominators_equal_the_definition(void)
{
    check_random_graphs(matches_the_definition, GRAPHS);
}

static void paths_are_real_and_shortest(void)
{
    check_random_graphs(paths_are_shortest_from_statics, GRAPHS);
}

static void conservative_roots_get_only_the_rest(void)
{
    check_random_graphs(precise_roots_come_first, GRAPHS);
}

static void the_unreached_hang_from_topmost_holders(void)
{
    check_random_graphs(holders_are_topmost, GRAPHS);
}

static void knotted_dominators_equal_the_definition(void)
{
    struct sample sample;
    for (uint64_t seed = 1; seed <= GRAPHS; seed++) {
        struct graph graph;
        struct path_choices choices;
        struct error error;
        make_graph(seed, &sample, &graph);
        REQUIRE(path_tree_search(&graph, sample.roots, sample.root_count, &sample.paths, &choices,
                                 &error));
        struct delta_list slots = {.deltas = memory_large(graph.ref_count, 1)};
        REQUIRE(slots.deltas);
        REQUIRE(path_tree_find_via(&graph, &slots, sample.roots, sample.root_count, &choices,
                                   &sample.paths, &error));
        REQUIRE(path_tree_find_parents(&graph, &choices, &sample.paths, &error));
        REQUIRE(knotted_find_dominators(&graph, sample.roots, sample.root_count, &choices,
                                        &sample.tree.dominators, &error));
        REQUIRE(tree_list_children(&sample.tree, sample.count, &error));
        weigh(&sample);
        CU_ASSERT(matches_the_definition(&sample));
        delta_list_free(&slots);
        path_choices_free(&choices);
        discard(&sample);
    }
}

/* Each object refers to the next, and to `more` others among the `reach` before it. */
static bool seems_knotted(uint32_t more, uint32_t reach)
{
    enum { COUNT = 200000 };
    struct graph graph;
    struct path_tree paths;
    struct path_choices choices;
    struct error error;
    uint64_t seed = 1;
    REQUIRE(graph_create(COUNT, (1 + more) * COUNT, &graph, &error));
    for (uint32_t id = 1, refs = 0; id <= COUNT; id++) {
        graph.targets[refs++] = 1 + id % COUNT;
        for (uint32_t i = 0; i < more; i++)
            graph.targets[refs++] =
                1 + (id + COUNT - 1 - (uint32_t)(seeded_random(&seed) % reach)) % COUNT;
        graph.first_ref[id + 1] = refs;
    }
    REQUIRE(path_tree_search(&graph, &(struct root){.object_id = 1}, 1, &paths, &choices, &error));
    bool is_knotted = knotted_is_likely(&graph, &choices);
    path_choices_free(&choices);
    path_tree_free(&paths);
    graph_free(&graph);
    return is_knotted;
}

static void a_knot_has_many_references_to_near_objects(void)
{
    CU_ASSERT(seems_knotted(2, 50));
    CU_ASSERT(!seems_knotted(1, 50));
    CU_ASSERT(!seems_knotted(2, 200000));
}

static uint32_t *solve_from_the_first(struct graph *graph)
{
    uint32_t first = 1;
    return semi_nca_solve(graph, &(struct id_list){.ids = &first, .count = 1}, 1);
}

/* A head, a long list, and leaves that both the list's end and the head refer to. */
static void a_deep_list_with_shared_leaves_is_solved(void)
{
    enum { LIST = 300000, COUNT = 2 * LIST };
    struct graph graph;
    struct error error;
    REQUIRE(graph_create(COUNT, 3 * LIST, &graph, &error));
    uint32_t refs = 0;
    for (uint32_t id = 1; id <= COUNT; id++) {
        if (id < LIST)
            graph.targets[refs++] = id + 1;
        for (uint32_t leaf = LIST + 1; (id == 2 || id == LIST) && leaf <= COUNT; leaf++)
            graph.targets[refs++] = leaf;
        graph.first_ref[id + 1] = refs;
    }
    uint32_t *dominators = solve_from_the_first(&graph), wrong = 0;
    REQUIRE(dominators);
    for (uint32_t id = 1; id <= COUNT; id++)
        wrong += dominators[id] != (id <= LIST ? id - 1 : 2);
    CU_ASSERT_EQUAL(wrong, 0);
    memory_large_free(dominators);
}

/* A binary tree with some more references, most of them to near relatives. So it has junctions with
 * and without references, under objects that are entered from outside and under others. */
static void make_tangled_tree(uint64_t seed, uint32_t count, struct graph *graph)
{
    struct error error;
    uint64_t rarity = 1 + seeded_random(&seed) % 40;
    REQUIRE(graph_create(count, 3 * count, graph, &error));
    for (uint32_t id = 1, refs = 0; id <= count; id++) {
        for (uint32_t child = 2 * id; child <= 2 * id + 1 && child <= count; child++)
            graph->targets[refs++] = child;
        uint64_t random = seeded_random(&seed), up = random % 4, down = random / 4 % 4;
        uint64_t relative = (id >> up << down) + random / 16 % (1U << down);
        if (seeded_random(&seed) % rarity == 0)
            graph->targets[refs++] =
                (uint32_t)(relative && relative <= count ? relative : 1 + random / 128 % count);
        graph->first_ref[id + 1] = refs;
    }
}

/* A few interleaved lists, and references to any object. Many of those take several rounds to
 * settle; few leave long stretches of ids without one. */
static void make_web(uint64_t seed, uint32_t count, struct graph *graph)
{
    struct error error;
    uint64_t rarity = 1 + seeded_random(&seed) % (seed % 3 ? 2 : 400), stride = 1 + seed % 7;
    REQUIRE(graph_create(count, 4 * count, graph, &error));
    for (uint32_t id = 1, refs = 0; id <= count; id++) {
        if (id == 1)
            for (uint32_t next = 2; next <= stride; next++)
                graph->targets[refs++] = next;
        if (id + stride <= count)
            graph->targets[refs++] = id + (uint32_t)stride;
        for (int i = 0; i < 2; i++)
            if (seeded_random(&seed) % rarity == 0)
                graph->targets[refs++] = 1 + (uint32_t)(seeded_random(&seed) % count);
        graph->first_ref[id + 1] = refs;
    }
}

static void the_rounds_agree_with_semi_nca_alone(void)
{
    enum { COUNT = 5000 };
    struct root root = {.object_id = 1};
    for (uint64_t seed = 1; seed <= 400; seed++) {
        void (*make)(uint64_t, uint32_t, struct graph *) = seed % 2 ? make_tangled_tree : make_web;
        struct graph graph;
        struct path_tree paths;
        make(seed, COUNT, &graph);
        uint32_t *found = find_dominators(&graph, &root, 1, &paths);
        make(seed, COUNT, &graph);
        uint32_t *expected = solve_from_the_first(&graph);
        REQUIRE(expected);
        CU_ASSERT(memcmp(found, expected, (COUNT + 1) * sizeof *expected) == 0);
        memory_large_free(expected);
        memory_large_free(found);
        path_tree_free(&paths);
    }
}

CU_TestInfo dominators_tests[] = {
    {"dominators and retained sizes equal their definition on random graphs",
     dominators_equal_the_definition},
    {"so do they when found as those of a knot", knotted_dominators_equal_the_definition},
    {"a knot has many references to near objects", a_knot_has_many_references_to_near_objects},
    {"paths are real, and the shortest from a static", paths_are_real_and_shortest},
    {"conservative roots get only what no precise root reaches",
     conservative_roots_get_only_the_rest},
    {"what no root reaches hangs from its topmost holders",
     the_unreached_hang_from_topmost_holders},
    {"a deep list with shared leaves is solved", a_deep_list_with_shared_leaves_is_solved},
    {"the rounds agree with Semi-NCA alone", the_rounds_agree_with_semi_nca_alone},
    CU_TEST_INFO_NULL,
};
