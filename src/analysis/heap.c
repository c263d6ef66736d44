#include "analysis/heap.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/class_traits.h"
#include "analysis/dominators.h"
#include "analysis/heap_objects.h"
#include "analysis/knotted.h"
#include "base/console.h"

/* Bytes that each stage adds at its peak. What is on the shelf counts no more, as the kernel can
 * take the cache's pages back. */
enum {
    GRAPH_PER_OBJECT = 4,
    GRAPH_PER_REF = 5,
    PATHS_PER_OBJECT = 13,
    TREE_PER_OBJECT = 16,
    SCRATCH_PER_OBJECT = 8, /* for whatever question follows */
};

/* Each goes on the shelf as soon as it is ready, and so has an entry of its own. */
enum item { ORDER, VIA, PARENTS, DOMINATORS, FIRST_CHILD, CHILDREN, RETAINED, ITEM_COUNT };

static struct shelf_item describe(struct heap *heap, enum item item)
{
    size_t limit = (size_t)heap->object_count + 1, bits = bits_size(heap->object_count);
    struct path_tree *paths = &heap->paths;
    struct dominator_tree *tree = &heap->tree;
    const struct shelf_item items[] = {
        [ORDER] = {"order-1",
                   {{&paths->order, 4, limit, NULL},
                    {&paths->reached, 1, bits, NULL},
                    {&paths->precise, 1, bits, NULL}}},
        [VIA] = {"via-1", {{&paths->via, 4, limit, NULL}}},
        [PARENTS] = {"parents-1", {{&paths->parents, 4, limit, NULL}}},
        [DOMINATORS] = {"dominators-3", {{&tree->dominators, 4, limit, NULL}}},
        [FIRST_CHILD] = {"first-child-1", {{&tree->first_child, 4, limit + 1, NULL}}},
        [CHILDREN] = {"children-1", {{&tree->children, 4, limit, NULL}}},
        [RETAINED] = {"retained-1",
                      {{&tree->packed_retained, 4, limit, NULL},
                       {&tree->large_retained, 8, tree->large_count, &tree->large_count}}},
    };
    return items[item];
}

static bool fetch(struct heap *heap, enum item first, enum item last)
{
    struct shelf_item items[ITEM_COUNT];
    for (enum item item = first; item <= last; item++)
        items[item] = describe(heap, item);
    return shelf_fetch(heap->shelf, &items[first], last - first + 1);
}

static void put(struct heap *heap, enum item item)
{
    shelf_put(heap->shelf, describe(heap, item));
}

/* The first round of the dominators takes the place of the paths, and of all but the references. */
static bool plan_solving(const struct heap *heap, bool needs_tree, struct error *error)
{
    uint64_t count = heap->object_count, refs = (uint64_t)heap->snapshot.ref_count;
    uint64_t each = needs_tree ? DOMINATORS_BYTES_PER_OBJECT : GRAPH_PER_OBJECT + PATHS_PER_OBJECT;
    return memory_plan(each * count + GRAPH_PER_REF * refs + bits_size(refs), count, error);
}

static bool find_paths(struct heap *heap, const struct graph *graph, struct delta_list *slots,
                       struct path_choices *choices, struct error *error)
{
    struct path_tree *paths = &heap->paths;
    if (!path_tree_search(graph, heap->roots, heap->root_count, paths, choices, error))
        return false;
    shelf_make_room(heap->shelf, PATHS_PER_OBJECT * (uint64_t)heap->object_count);
    put(heap, ORDER);
    if (!path_tree_find_via(graph, slots, heap->roots, heap->root_count, choices, paths, error))
        return false;
    delta_list_free(slots);
    /* Only beside a large graph is the room worth the wait. */
    if (graph->ref_count > graph->object_count + (uint64_t)graph->object_count / 2)
        shelf_settle(heap->shelf);
    put(heap, VIA);
    if (!path_tree_find_parents(graph, choices, paths, error))
        return false;
    put(heap, PARENTS);
    return true;
}

/* The cache has the paths, but not which of the references they take. */
static bool search_again(const struct heap *heap, const struct graph *graph,
                         struct path_choices *choices, struct error *error)
{
    struct path_tree again;
    bool ok = path_tree_search(graph, heap->roots, heap->root_count, &again, choices, error);
    path_tree_free(&again);
    return ok;
}

/* It frees the graph and the choices as soon as it can. */
static bool find_dominators(struct heap *heap, struct graph *graph, struct path_choices *choices,
                            struct error *error)
{
    uint32_t **dominators = &heap->tree.dominators;
    console_progress("finding dominators", 0, 0);
    if (knotted_is_likely(graph, choices)) {
        shelf_settle(heap->shelf);
        return knotted_find_dominators(graph, heap->roots, heap->root_count, choices, dominators,
                                       error);
    }
    struct cross_refs cross = {0};
    bool ok =
        cross_refs_take(graph, heap->roots, heap->root_count, &heap->paths, choices, &cross, error);
    path_choices_free(choices);
    ok = ok && dominators_find(&cross, &heap->paths, heap->shelf, dominators, error);
    cross_refs_free(&cross);
    return ok;
}

static bool solve(struct heap *heap, bool needs_paths, bool needs_tree, struct error *error)
{
    struct graph graph = {0};
    struct delta_list slots = {0};
    struct path_choices choices = {0};
    bool ok = plan_solving(heap, needs_tree, error) &&
              graph_load_lean(heap->store, &heap->snapshot, &graph, &slots, error);
    if (ok) {
        console_progress("finding paths", 0, 0);
        ok = needs_paths ? find_paths(heap, &graph, &slots, &choices, error)
                         : search_again(heap, &graph, &choices, error);
    }
    delta_list_free(&slots);
    ok = ok && (!needs_tree || find_dominators(heap, &graph, &choices, error));
    graph_free(&graph);
    path_choices_free(&choices);
    return ok;
}

static bool grow_tree(struct heap *heap, struct error *error)
{
    struct dominator_tree *tree = &heap->tree;
    shelf_make_room(heap->shelf, TREE_PER_OBJECT * (uint64_t)heap->object_count);
    put(heap, DOMINATORS);
    if (!tree_list_children(tree, heap->object_count, error))
        return false;
    shelf_settle(heap->shelf);
    put(heap, FIRST_CHILD);
    put(heap, CHILDREN);
    if (!tree_weigh(tree, heap->object_count, heap->paths.order, &heap->sizes, error))
        return false;
    put(heap, RETAINED);
    return true;
}

/* The question's own arrays cannot go to files. */
static bool require_scratch(const struct heap *heap, enum heap_extras wanted, struct error *error)
{
    uint64_t count = heap->object_count;
    return !(wanted & HEAP_OBJECTS) || memory_require(SCRATCH_PER_OBJECT * count, count, error);
}

/* Sizes are read only once the graph is gone, which keeps the peak low. */
static bool analyse(struct heap *heap, enum heap_extras wanted, struct error *error)
{
    if (!require_scratch(heap, wanted, error))
        return false;
    bool needs_paths = !fetch(heap, ORDER, PARENTS);
    bool needs_tree = wanted & HEAP_DOMINATORS && !fetch(heap, DOMINATORS, RETAINED);
    bool needs_objects = wanted & HEAP_OBJECTS || needs_tree;
    bool ok = (!(needs_paths || needs_tree) || solve(heap, needs_paths, needs_tree, error)) &&
              (!needs_objects || heap_objects_load(heap, error)) &&
              (!needs_tree || grow_tree(heap, error));
    shelf_settle(heap->shelf);
    return ok && require_scratch(heap, wanted, error);
}

static bool find_elements(struct heap *heap, struct error *error)
{
    uint32_t limit = class_catalog_limit(heap->catalog);
    if (!(heap->elements = memory_array(limit, sizeof *heap->elements)))
        return error_no_memory(error);
    for (uint32_t id = 1; id < limit; id++) {
        const struct class_layout *layout = class_catalog_layout(heap->catalog, id);
        if (layout)
            heap->elements[id] = (struct element_slots){(int32_t)(layout->array_start / 8),
                                                        (int32_t)(layout->element_size / 8), true};
    }
    return true;
}

bool heap_open_bare(struct store *store, const struct snapshot *snapshot, struct heap **heap,
                    struct error *error)
{
    *heap = NULL;
    if (!snapshot->is_full)
        return error_set(error, "snapshot %lld has no objects; take one with collect --full",
                         (long long)snapshot->snapshot_id);
    struct heap *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->store = store;
    opened->snapshot = *snapshot;
    opened->object_count = (uint32_t)snapshot->stored_object_count;
    bool ok =
        ((opened->shelf = shelf_open(store, &opened->snapshot)) || error_no_memory(error)) &&
        object_reader_open(store, snapshot, &opened->reader, error) &&
        class_catalog_load(store, snapshot->recording_id, &opened->catalog, error) &&
        (opened->namesakes = class_find_namesakes(opened->catalog, error)) &&
        find_elements(opened, error) &&
        ((opened->item_counts = calloc(1, sizeof *opened->item_counts)) ||
         error_no_memory(error)) &&
        ((opened->calls = calloc(1, sizeof *opened->calls)) || error_no_memory(error)) &&
        snapshot_roots(store, snapshot->snapshot_id, &opened->roots, &opened->root_count, error);
    if (ok)
        *heap = opened;
    else
        heap_close(opened);
    return ok;
}

bool heap_analyse(struct heap *heap, enum heap_extras parts, struct error *error)
{
    bool ok = analyse(heap, parts, error);
    console_progress_end();
    return ok;
}

bool heap_open(struct store *store, const struct snapshot *snapshot, enum heap_extras parts,
               struct heap **heap, struct error *error)
{
    if (heap_open_bare(store, snapshot, heap, error) && heap_analyse(*heap, parts, error))
        return true;
    heap_close(*heap);
    *heap = NULL;
    return false;
}

void heap_close(struct heap *heap)
{
    if (!heap)
        return;
    shelf_close(heap->shelf);
    path_tree_free(&heap->paths);
    tree_free(&heap->tree);
    if (heap->reader)
        object_reader_close(heap->reader);
    if (heap->catalog)
        class_catalog_free(heap->catalog);
    free(heap->namesakes);
    free(heap->elements);
    if (heap->item_counts)
        map_free(heap->item_counts);
    free(heap->item_counts);
    if (heap->calls)
        snapshot_calls_free(heap->calls);
    free(heap->calls);
    free(heap->roots);
    heap_objects_free(heap);
    free(heap);
}
