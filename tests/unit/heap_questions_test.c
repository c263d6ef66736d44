#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "analysis/class_tree.h"
#include "analysis/paths.h"
#include "sql/sql.h"
#include "toy_heap.h"

enum { ITEMS_OF_A_SMALL_HEAP = 7 }; /* three for the paths, and four for the tree */

static bool is_text(const char *actual, const char *expected)
{
    if (strcmp(actual, expected) != 0)
        printf("\nexpected %s\n but got %s\n", expected, actual);
    return strcmp(actual, expected) == 0;
}

/* Each group as "COUNT PATH;". */
static bool paths_are(const struct heap *heap, const char *glob, bool wants_further,
                      const char *expected)
{
    uint64_t count, *targets = bits_new(heap->object_count);
    struct path_groups groups;
    char text[4096] = "";
    MUST(paths_select_class(heap, &(struct class_glob){.typed = glob}, targets, &count,
                            &fixture_error));
    MUST(paths_find(heap, targets, SIZE_MAX, &groups, &fixture_error));
    if (wants_further) {
        struct path_groups found = groups;
        MUST(paths_find_further(heap, targets, &found, SIZE_MAX, &groups, &fixture_error));
        path_groups_free(&found);
    }
    for (size_t i = 0; i < groups.count; i++) {
        char *path = path_text(&groups.groups[i].path);
        snprintf(text + strlen(text), sizeof text - strlen(text), "%d %s;",
                 (int)groups.groups[i].count, path);
        free(path);
    }
    path_groups_free(&groups);
    free(targets);
    return is_text(text, expected);
}

/* Each node as "DEPTH NAME COUNT RETAINED;". Frees the tree. */
static bool tree_is(struct class_tree *tree, const char *expected)
{
    char text[1024] = "";
    for (const struct class_node *node = tree->nodes; node < tree->nodes + tree->count; node++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%u %s %d %d;", node->depth,
                 node->name, (int)node->count, (int)node->retained_bytes);
    class_tree_free(tree);
    return is_text(text, expected);
}

static void repeated_steps_fold(void)
{
    struct toy toy = toy_begin();
    uint32_t list = toy_root(&toy, ROOT_STATIC, "A.List", toy_object(&toy, "Node", 8));
    for (int i = 0; i < 2000; i++)
        list = toy_child(&toy, list, NEXT, "Node", 8);
    uint32_t tree = toy_root(&toy, ROOT_STATIC, "A.Tree", toy_object(&toy, "Branch", 8));
    for (int i = 0; i < 9; i++)
        tree = toy_child(&toy, tree, i % 3 ? LEFT : RIGHT, "Branch", 8);
    uint32_t folder = toy_root(&toy, ROOT_STATIC, "A.Top", toy_object(&toy, "Folder", 8));
    for (int i = 0; i < 100; i++)
        folder = toy_child(&toy, toy_child(&toy, folder, ITEMS, "Folder[]", 800), FIRST_ELEMENT + i,
                           "Folder", 8);
    toy_child(&toy, folder, NEXT, "File", 8);
    struct heap *heap = toy_open(&toy, true);
    CU_ASSERT(
        paths_are(heap, "Node", false, "2001 static A.List -> Node -> next: Node (x 2,000);"));
    CU_ASSERT(paths_are(heap, "Branch", false,
                        "10 static A.Tree -> Branch -> right|left: Branch (x 9);"));
    CU_ASSERT(paths_are(heap, "Folder", false,
                        "100 static A.Top -> Folder -> items: Folder[] -> []: Folder (last 2 steps "
                        "x 100);1 static A.Top -> Folder;"));
    CU_ASSERT(paths_are(heap, "File", false,
                        "1 static A.Top -> Folder -> items: Folder[] -> []: Folder (last 2 steps x "
                        "100) -> next: File;"));
    heap_close(heap);
    toy_end(&toy);
}

static void a_long_path_without_a_pattern_keeps_its_ends(void)
{
    struct toy toy = toy_begin();
    uint32_t id = toy_root(&toy, ROOT_STRONG, NULL, toy_object(&toy, "C0", 8)), hops = 0;
    for (int i = 1; i < 300; i++) {
        char name[16];
        snprintf(name, sizeof name, "C%d", i);
        id = toy_child(&toy, id, NEXT, name, 8);
    }
    struct heap *heap = toy_open(&toy, true);
    struct path path;
    MUST(path_to(heap, id, FIELD_EXACT, &path, &fixture_error));
    for (size_t i = 0; i < path.step_count; i++)
        hops += path.steps[i].repeats;
    CU_ASSERT(path.step_count < 40 && hops == 300 && path.hop_count == 300);
    CU_ASSERT(is_text(path.holder, "strong handle") && is_text(path.steps[0].class, "C0"));
    CU_ASSERT(is_text(path.steps[path.step_count - 1].class, "C299"));
    path_free(&path);
    heap_close(heap);
    toy_end(&toy);
}

static void a_static_comes_before_a_nearer_local(void)
{
    struct toy toy = toy_begin();
    uint32_t cache = toy_root(&toy, ROOT_STATIC, "A.Cache", toy_object(&toy, "Cache", 8));
    uint32_t order = toy_root(&toy, ROOT_STACK, "Main", toy_child(&toy, cache, ITEMS, "Order", 8));
    uint32_t far = toy_root(&toy, ROOT_STATIC, "A.Far", toy_object(&toy, "Far", 8));
    toy_ref(&toy, toy_child(&toy, far, LEFT, "Near", 8), RIGHT, order);
    uint32_t statics = toy_root(&toy, ROOT_PINNED, NULL, toy_object(&toy, "System.Object[]", 64));
    toy.objects[statics - 1].space = SPACE_PINNED;
    toy_ref(&toy, statics, FIRST_ELEMENT, cache);
    struct heap *heap = toy_open(&toy, true);
    CU_ASSERT(paths_are(heap, "Order", false, "1 static A.Cache -> Cache -> items: Order;"));
    CU_ASSERT(
        paths_are(heap, "Order", true,
                  "0 static A.Far -> Far -> left: Near -> right: Order;0 stack Main -> Order;"));
    heap_close(heap);
    toy_end(&toy);
}

static void a_stale_word_takes_nothing_from_a_static(void)
{
    struct toy toy = toy_begin_in_file("stale.heapdb");
    uint32_t cache = toy_root(&toy, ROOT_STATIC, "A.Cache", toy_object(&toy, "Cache", 1));
    uint32_t list = toy_stack_word(&toy, "thread 1", toy_child(&toy, cache, ITEMS, "List", 10));
    uint32_t order = toy_child(&toy, list, ITEMS, "Order", 100);
    uint32_t request = toy_stack_word(&toy, "thread 2", toy_object(&toy, "Request", 1000));
    toy_ref(&toy, request, LEFT, order);
    toy_child(&toy, request, RIGHT, "Body", 10000);
    struct heap *heap = toy_open(&toy, true), *cached;
    MUST(heap_open(toy.store, &heap->snapshot, HEAP_ALL, &cached, &fixture_error));
    CU_ASSERT(shelf_count(cached->shelf) == ITEMS_OF_A_SMALL_HEAP &&
              cached->totals->conservative_bytes == 11000);
    CU_ASSERT(paths_are(heap, "Order", false,
                        "1 static A.Cache -> Cache -> items: List -> items: Order;"));
    CU_ASSERT(paths_are(heap, "Order", true,
                        "0 stack thread 2 (conservative) -> Request -> left: Order;"));
    CU_ASSERT(paths_are(heap, "Body", false,
                        "1 stack thread 2 (conservative) -> Request -> right: Body;"));
    MUST(sql_register(toy.store, &fixture_error));
    ASSERT_ROWS(toy.store, "SELECT dominator_id, retained_bytes FROM retention",
                "-|111;1|110;2|100;-|11000;4|10000;");
    heap_close(cached);
    heap_close(heap);
    toy_end(&toy);
}

static void only_all_roots_make_garbage(void)
{
    static const char *const expected[] = {
        "1 garbage, or held by a stack or handle -> Top -> next: Inner -> items: Leaf;",
        "1 garbage -> Top -> next: Inner -> items: Leaf;",
    };
    struct toy toy = toy_begin();
    for (int has_all_roots = 0; has_all_roots < 2; has_all_roots++) {
        uint32_t inner = toy_object(&toy, "Inner", 8), literal = toy_object(&toy, "Literal", 8);
        toy.objects[literal - 1].space = SPACE_FROZEN;
        toy_ref(&toy, toy_child(&toy, inner, ITEMS, "Leaf", 8), NEXT, inner);
        toy_ref(&toy, toy_object(&toy, "Top", 8), NEXT, inner);
        struct heap *heap = toy_open(&toy, has_all_roots);
        CU_ASSERT(paths_are(heap, "Leaf", false, expected[has_all_roots]));
        CU_ASSERT(paths_are(heap, "Literal", false, "1 frozen segment -> Literal;"));
        CU_ASSERT_EQUAL(heap->totals->unreached_bytes, 24);
        heap_close(heap);
    }
    toy_end(&toy);
}

/* Ids: 1 Box, 2 Box, 3 Bag, 4 Box, 5 Blob, 6 Bag, 7 Blob (shared), 8 Box and 9 Blob (garbage). */
static void draw_boxes(struct toy *toy)
{
    uint32_t outer = toy_root(toy, ROOT_STATIC, "A.Boxes", toy_object(toy, "Box", 10));
    uint32_t bag = toy_child(toy, toy_child(toy, outer, NEXT, "Box", 10), ITEMS, "Bag", 1);
    toy_child(toy, toy_child(toy, bag, ITEMS, "Box", 10), ITEMS, "Blob", 1000);
    uint32_t local = toy_root(toy, ROOT_STACK, NULL, toy_object(toy, "Bag", 1));
    toy_ref(toy, outer, LEFT, toy_child(toy, local, ITEMS, "Blob", 100));
    toy_child(toy, toy_object(toy, "Box", 10), ITEMS, "Blob", 50);
}

static void instances_that_hold_each_other_count_once(void)
{
    struct toy toy = toy_begin();
    draw_boxes(&toy);
    struct heap *heap = toy_open(&toy, true);
    struct class_tree tree;
    struct class_tree_limits limits = {.depth = 2, .children = SIZE_MAX};
    MUST(class_tree_by_class(heap, NULL, SIZE_MAX, &limits, &tree, &fixture_error));
    CU_ASSERT(tree_is(&tree, "0 Blob 2 1100;0 Box 3 1031;1 Bag 1 1011;0 Bag 2 1012;1 Box 1 1010;"));
    limits = (struct class_tree_limits){.depth = 3, .children = SIZE_MAX, .min_bytes = 51};
    MUST(class_tree_build(heap, &limits, &tree, &fixture_error));
    CU_ASSERT(tree_is(&tree, "0 static A.Boxes 0 1131;1 Box 2 1031;2 Bag 1 1011;1 Blob 1 100;"
                             "0 garbage 0 60;1 Box 1 60;"));
    heap_close(heap);
    toy_end(&toy);
}

static void the_second_analysis_comes_from_the_cache(void)
{
    struct toy toy = toy_begin_in_file("twice.heapdb");
    draw_boxes(&toy);
    struct heap *first = toy_open(&toy, true), *second;
    MUST(heap_open(toy.store, &first->snapshot, HEAP_ALL, &second, &fixture_error));
    CU_ASSERT_EQUAL(shelf_count(second->shelf), ITEMS_OF_A_SMALL_HEAP);
    CU_ASSERT_EQUAL(heap_retained(second, 1), 1031);
    for (int round = 0; round < 2; round++)
        CU_ASSERT(paths_are(second, "Blob", true, "0 stack -> Bag -> items: Blob;"));
    heap_close(first);
    heap_close(second);
    toy_end(&toy);
}

static void a_large_heap_keeps_its_sizes_in_the_cache(void)
{
    enum { NODES = 70000 };
    const uint64_t huge = UINT64_C(5) << 30, least_large = UINT64_C(1) << 31;
    struct toy toy = toy_begin_in_file("large.heapdb");
    uint32_t id = toy_root(&toy, ROOT_STATIC, "A.List", toy_object(&toy, "Blob", huge));
    for (int i = 0; i < NODES; i++)
        id = toy_child(&toy, id, NEXT, "Node", 8);
    id = toy_child(&toy, id, NEXT, "Blob", least_large);
    toy_object(&toy, "Node", 24);
    struct heap *heaps[2] = {toy_open(&toy, true)};
    MUST(heap_open(toy.store, &heaps[0]->snapshot, HEAP_ALL, &heaps[1], &fixture_error));
    for (size_t i = 0; i < 2; i++) {
        const struct heap *heap = heaps[i];
        CU_ASSERT_EQUAL(shelf_count(heap->shelf), ITEMS_OF_A_SMALL_HEAP + 1);
        CU_ASSERT(heap_size_of(heap, 1) == huge && heap_size_of(heap, id) == least_large);
        CU_ASSERT_EQUAL(heap_retained(heap, 1), huge + UINT64_C(8) * NODES + least_large);
        CU_ASSERT(heap->totals->reached_bytes == heap_retained(heap, 1) &&
                  heap->totals->unreached_bytes == 24);
        CU_ASSERT(is_text(heap_class_of(heap, id), "Blob"));
        heap_close(heaps[i]);
    }
    toy_end(&toy);
}

enum { WEB_SIZE = 70000 };

/* Large enough for a helper thread, and with roots, garbage and slots of all sorts. */
static void draw_web(struct toy *toy)
{
    uint64_t seed = 1;
    for (uint32_t id = 1; id <= WEB_SIZE; id++)
        toy_object(toy, "Node[]", id % 1000 ? 24 : 65534 + id / 1000 % 3);
    for (uint32_t id = 1; id <= WEB_SIZE; id++)
        for (uint32_t i = 0; i < 2 + id % 2; i++)
            toy_ref(toy, id, FIRST_ELEMENT + i * (id % 300),
                    1 + (uint32_t)(seeded_random(&seed) % WEB_SIZE));
    toy_root(toy, ROOT_STATIC, "A.Web", 1);
    for (uint32_t id = 100; id < 200; id++)
        toy_stack_word(toy, "thread 1", id);
}

static bool are_alike(const struct heap *a, const struct heap *b)
{
    size_t size = ((size_t)a->object_count + 1) * sizeof(uint32_t);
    bool is_same = memcmp(a->paths.order, b->paths.order, size) == 0 &&
                   memcmp(a->paths.parents, b->paths.parents, size) == 0 &&
                   memcmp(a->paths.via, b->paths.via, size) == 0 &&
                   memcmp(a->tree.dominators, b->tree.dominators, size) == 0 &&
                   memcmp(a->tree.children, b->tree.children, size) == 0;
    for (uint32_t id = 1; id <= a->object_count; id++)
        is_same &= heap_retained(a, id) == heap_retained(b, id) &&
                   heap_size_of(b, id) == (id % 1000 ? 24 : 65534 + id / 1000 % 3);
    return is_same;
}

static void drop_entries(const char *pattern)
{
    glob_t found;
    REQUIRE(glob(scratch_path(pattern), 0, NULL, &found) == 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        REQUIRE(unlink(found.gl_pathv[i]) == 0);
    globfree(&found);
}

static void neither_threads_nor_what_the_cache_lacks_change_a_result(void)
{
    static const char *const lacking[] = {"heapdb/*", "heapdb/*.via-*", "heapdb/*.retained-*",
                                          "heapdb/*.objects-*"};
    struct toy toy = toy_begin_in_file("web.heapdb");
    draw_web(&toy);
    setenv("HEAPDB_THREADS", "1", 1);
    struct heap *first = toy_open(&toy, true), *again;
    setenv("HEAPDB_THREADS", "4", 1);
    for (size_t i = 0; i < COUNT_OF(lacking); i++) {
        drop_entries(lacking[i]);
        MUST(heap_open(toy.store, &first->snapshot, HEAP_ALL, &again, &fixture_error));
        CU_ASSERT(are_alike(first, again));
        CU_ASSERT_EQUAL(shelf_count(again->shelf), ITEMS_OF_A_SMALL_HEAP + 1);
        heap_close(again);
    }
    unsetenv("HEAPDB_THREADS");
    heap_close(first);
    toy_end(&toy);
}

/* With a long list, the other root leads to too much to be followed by itself. */
static void further_paths_do_not_depend_on_what_else_a_root_holds(void)
{
    for (int nodes = 0; nodes <= 10000; nodes += 10000) {
        struct toy toy = toy_begin_in_file(nodes ? "much.heapdb" : "little.heapdb");
        uint32_t order = toy_root(&toy, ROOT_STATIC, "A.Order", toy_object(&toy, "Order", 8));
        uint32_t id = toy_root(&toy, ROOT_STACK, NULL, toy_object(&toy, "Cart", 8));
        uint32_t near = toy_child(&toy, id, ITEMS, "Near", 8);
        toy_ref(&toy, toy_child(&toy, id, LEFT, "Far", 8), NEXT, near);
        toy_ref(&toy, near, LEFT, order);
        toy_ref(&toy, near, RIGHT, order);
        for (int i = 0; i < nodes; i++)
            id = toy_child(&toy, id, NEXT, "Node", 8);
        struct heap *heap = toy_open(&toy, true);
        for (int round = 0; round < 2; round++)
            CU_ASSERT(
                paths_are(heap, "Order", true, "0 stack -> Cart -> items: Near -> left: Order;"));
        heap_close(heap);
        toy_end(&toy);
    }
}

/* The way jumps between the two ends of a heap of many chunks, of which only some are kept. With
 * more jumps, the sweeps give up and the graph is turned round. */
static void a_further_path_is_found_across_many_chunks(void)
{
    enum { FILLERS = 200000, SPACING = 1000, STOPS = FILLERS / SPACING };
    for (int hops = 16; hops <= STOPS; hops += STOPS - 16) {
        struct toy toy = toy_begin_in_file(hops < STOPS ? "few-jumps.heapdb" : "jumps.heapdb");
        uint32_t order = toy_root(&toy, ROOT_STATIC, "A.Order", toy_object(&toy, "Order", 8));
        uint32_t id = toy_root(&toy, ROOT_STACK, NULL, toy_object(&toy, "Cart", 8));
        uint32_t filler = toy_root(&toy, ROOT_STATIC, "A.Fillers", toy_object(&toy, "Order", 8));
        uint32_t stops[STOPS];
        for (int i = 0; i < FILLERS; i++) {
            filler = toy_child(&toy, filler, NEXT, "Filler", 8);
            if (i % SPACING == 0)
                stops[i / SPACING] = toy_object(&toy, "Stop", 8);
        }
        for (int hop = 0; hop < hops; hop++) {
            int inwards = hop / 2 * (STOPS / hops);
            uint32_t stop = stops[hop % 2 ? inwards : STOPS - 1 - inwards];
            toy_ref(&toy, id, NEXT, stop);
            id = stop;
        }
        toy_ref(&toy, id, LEFT, order);
        struct heap *heap = toy_open(&toy, true);
        char expected[100];
        snprintf(expected, sizeof expected,
                 "0 stack -> Cart -> next: Stop -> next: Stop (x %d) -> left: Order;", hops - 1);
        CU_ASSERT(paths_are(heap, "Order", true, expected));
        heap_close(heap);
        toy_end(&toy);
    }
}

static void retention_has_only_what_roots_reach(void)
{
    struct toy toy = toy_begin();
    draw_boxes(&toy);
    toy_store(&toy, false);
    MUST(sql_register(toy.store, &fixture_error));
    ASSERT_ROWS(toy.store, "SELECT object_id, dominator_id, retained_bytes FROM retention",
                "1|-|1031;2|1|1021;3|2|1011;4|3|1010;5|4|1000;6|-|1;7|-|100;");
    ASSERT_ROWS(toy.store, "SELECT object_id FROM retention WHERE dominator_id = 3", "4;");
    ASSERT_ROWS(toy.store, "SELECT object_id FROM retention WHERE dominator_id IN (0, 8, 99)", "");
    ASSERT_ROWS(toy.store, "SELECT count(*) FROM retention WHERE dominator_id IS NULL", "3;");
    ASSERT_ROWS(toy.store, "SELECT object_id FROM retention WHERE object_id IN (-1, 5, 9)", "5;");
    toy_end(&toy);
}

static int count_step(void *steps)
{
    ++*(int *)steps;
    return 0;
}

static void retention_look_ups_do_not_scan(void)
{
    struct toy toy = toy_begin();
    uint32_t id = toy_root(&toy, ROOT_STATIC, "A.List", toy_object(&toy, "Node", 8));
    for (int i = 1; i < 2000; i++)
        id = toy_child(&toy, id, NEXT, "Node", 8);
    toy_store(&toy, true);
    MUST(sql_register(toy.store, &fixture_error));
    int thousands_of_steps = 0;
    sqlite3_progress_handler(store_db(toy.store), 1000, count_step, &thousands_of_steps);
    ASSERT_ROWS(toy.store,
                "WITH RECURSIVE down(id) AS (SELECT 1 UNION ALL SELECT object_id FROM down"
                " JOIN retention ON dominator_id = id AND snapshot_id = 1)"
                " SELECT count(*), min(retained_bytes) FROM down JOIN retention ON object_id = id",
                "2000|8;");
    CU_ASSERT(thousands_of_steps < 200); /* a scan for each row takes over 10,000 */
    toy_end(&toy);
}

CU_TestInfo heap_questions_tests[] = {
    {"lists, trees and repeated steps fold", repeated_steps_fold},
    {"a long path without a pattern keeps its ends", a_long_path_without_a_pattern_keeps_its_ends},
    {"a static comes before a nearer local", a_static_comes_before_a_nearer_local},
    {"a stale stack word takes nothing from a static", a_stale_word_takes_nothing_from_a_static},
    {"only a snapshot with all roots has garbage", only_all_roots_make_garbage},
    {"instances that hold each other count once", instances_that_hold_each_other_count_once},
    {"the second analysis comes from the cache", the_second_analysis_comes_from_the_cache},
    {"a large heap keeps its sizes in the cache", a_large_heap_keeps_its_sizes_in_the_cache},
    {"further paths do not depend on what else a root holds",
     further_paths_do_not_depend_on_what_else_a_root_holds},
    {"a further path is found across many chunks", a_further_path_is_found_across_many_chunks},
    {"retention has only what roots reach", retention_has_only_what_roots_reach},
    {"look-ups in retention do not scan", retention_look_ups_do_not_scan},
    {"neither threads nor what the cache lacks change a result",
     neither_threads_nor_what_the_cache_lacks_change_a_result},
    CU_TEST_INFO_NULL,
};
