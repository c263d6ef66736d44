#include "analysis/heap.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/class_traits.h"
#include "analysis/heap_objects.h"
#include "base/console.h"

/* Bytes that each stage adds at its peak. What has been saved counts no more, as the kernel can
 * take the cache's pages back. */
enum {
    GRAPH_PER_OBJECT = 4,
    GRAPH_PER_REF = 8,
    PATHS_PER_OBJECT = 13,
    JUNCTIONS_PER_OBJECT = 9,
    SETTLING_PER_OBJECT = 24, /* half as much unless the heap is one long chain of junctions */
    OBJECTS_PER_OBJECT = 9,
    TREE_PER_OBJECT = 16,
    SCRATCH_PER_OBJECT = 8, /* for whatever question follows */
};

enum { PATH_PARTS = 5, TREE_PARTS = 4, MOST_PARTS = PATH_PARTS };

static const char paths_kind[] = "paths-2", tree_kind[] = "dominators-2";

static void describe_paths(const struct heap *heap, struct cache_part *parts)
{
    size_t size = ((size_t)heap->object_count + 1) * sizeof(uint32_t);
    parts[0] = (struct cache_part){heap->paths.parents, size};
    parts[1] = (struct cache_part){heap->paths.via, size};
    parts[2] = (struct cache_part){heap->paths.order, size};
    parts[3] = (struct cache_part){heap->paths.reached, bits_size(heap->object_count)};
    parts[4] = (struct cache_part){heap->paths.precise, bits_size(heap->object_count)};
}

static void describe_tree(const struct heap *heap, struct cache_part *parts)
{
    size_t limit = (size_t)heap->object_count + 1;
    parts[0] = (struct cache_part){heap->tree.dominators, limit * sizeof(uint32_t)};
    parts[1] = (struct cache_part){heap->tree.retained, limit * sizeof(uint64_t)};
    parts[2] = (struct cache_part){heap->tree.first_child, (limit + 1) * sizeof(uint32_t)};
    parts[3] = (struct cache_part){heap->tree.children, limit * sizeof(uint32_t)};
}

struct cache_entry *heap_open_cached(const struct heap *heap, const char *kind,
                                     struct cache_part *parts, size_t part_count)
{
    struct cache_part found[MOST_PARTS];
    struct cache_entry *entry = cache_open(&heap->snapshot, kind, found, part_count);
    for (size_t i = 0; entry && i < part_count; i++) {
        if (found[i].size != parts[i].size) {
            cache_close(entry);
            return NULL;
        }
    }
    if (entry)
        memcpy(parts, found, part_count * sizeof *parts);
    return entry;
}

static void take_paths(struct heap *heap, struct cache_entry *entry, const struct cache_part *parts)
{
    if (!entry)
        return;
    path_tree_free(&heap->paths);
    heap->cached_paths = entry;
    heap->paths = (struct path_tree){.parents = (uint32_t *)parts[0].data,
                                     .via = (int32_t *)parts[1].data,
                                     .order = (uint32_t *)parts[2].data,
                                     .reached = (uint64_t *)parts[3].data,
                                     .precise = (uint64_t *)parts[4].data};
}

static void take_tree(struct heap *heap, struct cache_entry *entry, const struct cache_part *parts)
{
    if (!entry)
        return;
    dominators_free(&heap->tree);
    heap->cached_tree = entry;
    heap->tree = (struct dominator_tree){.dominators = (uint32_t *)parts[0].data,
                                         .retained = (uint64_t *)parts[1].data,
                                         .first_child = (uint32_t *)parts[2].data,
                                         .children = (uint32_t *)parts[3].data};
}

static void use_cache(struct heap *heap, enum heap_extras wanted)
{
    struct cache_part parts[MOST_PARTS];
    describe_paths(heap, parts);
    take_paths(heap, heap_open_cached(heap, paths_kind, parts, PATH_PARTS), parts);
    describe_tree(heap, parts);
    if (wanted & HEAP_DOMINATORS)
        take_tree(heap, heap_open_cached(heap, tree_kind, parts, TREE_PARTS), parts);
}

/* Gives the entry if the heap is to use that from now on, in place of its own arrays. */
static struct cache_entry *save(const struct heap *heap, const char *kind, struct cache_part *parts,
                                size_t part_count)
{
    if (heap->object_count >= FEWEST_OBJECTS_TO_MAP)
        return cache_save_and_map(heap->store, &heap->snapshot, kind, parts, part_count);
    cache_save(heap->store, &heap->snapshot, kind, parts, part_count);
    return NULL;
}

static bool plan(const struct heap *heap, uint64_t bytes_per_object, struct error *error)
{
    return memory_plan(bytes_per_object * heap->object_count, heap->object_count, error);
}

/* The junctions take the place of the graph's slots, and the settling that of the paths. */
static bool plan_solving(const struct heap *heap, bool needs_tree, struct error *error)
{
    uint64_t count = heap->object_count, refs = GRAPH_PER_REF * (uint64_t)heap->snapshot.ref_count;
    uint64_t with_slots = refs + (heap->cached_paths ? 0 : PATHS_PER_OBJECT * count);
    uint64_t without =
        needs_tree ? refs / 2 + (JUNCTIONS_PER_OBJECT + SETTLING_PER_OBJECT) * count : 0;
    return memory_plan(GRAPH_PER_OBJECT * count + (with_slots > without ? with_slots : without),
                       count, error);
}

static bool solve(struct heap *heap, bool needs_tree, struct error *error)
{
    struct graph graph = {0};
    struct junctions junctions = {0};
    bool ok = plan_solving(heap, needs_tree, error) &&
              graph_load(heap->store, &heap->snapshot, &graph, error);
    if (ok && !heap->cached_paths) {
        console_progress("finding paths", 0, 0);
        ok = path_tree_build(&graph, heap->roots, heap->root_count, &heap->paths, error);
    }
    graph_drop_slots(&graph);
    if (ok && needs_tree) {
        console_progress("finding dominators", 0, 0);
        ok = junctions_find(&graph, heap->roots, heap->root_count, &heap->paths, &junctions, error);
    }
    if (ok && !heap->cached_paths) {
        struct cache_part parts[PATH_PARTS];
        describe_paths(heap, parts);
        take_paths(heap, save(heap, paths_kind, parts, PATH_PARTS), parts);
    }
    cache_release(heap->cached_paths);
    ok = ok && (!needs_tree || (plan(heap, SETTLING_PER_OBJECT, error) &&
                                dominators_find(&graph, heap->roots, heap->root_count, &heap->paths,
                                                &junctions, &heap->tree, error)));
    cache_release(heap->cached_paths);
    junctions_free(&junctions);
    graph_free(&graph);
    return ok;
}

static bool measure(struct heap *heap, struct error *error)
{
    if (!plan(heap, TREE_PER_OBJECT, error))
        return false;
    uint64_t *retained = memory_large((size_t)heap->object_count + 1, sizeof *retained);
    if (!(heap->tree.retained = retained))
        return error_no_memory(error);
    for (uint32_t id = 1; id <= heap->object_count; id++)
        retained[id] = heap_size_of(heap, id);
    cache_release(heap->cached_objects);
    if (!dominators_measure(heap->object_count, &heap->paths, &heap->tree, error))
        return false;
    cache_release(heap->cached_paths);
    struct cache_part parts[TREE_PARTS];
    describe_tree(heap, parts);
    take_tree(heap, save(heap, tree_kind, parts, TREE_PARTS), parts);
    return true;
}

static bool load_objects(struct heap *heap, struct error *error)
{
    heap_objects_open_cached(heap);
    if (heap->cached_objects)
        return true;
    if (!plan(heap, OBJECTS_PER_OBJECT, error) || !heap_objects_read(heap, error))
        return false;
    heap_objects_save(heap);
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
    use_cache(heap, wanted);
    bool needs_tree = wanted & HEAP_DOMINATORS && !heap->cached_tree;
    bool needs_objects = wanted & HEAP_OBJECTS || needs_tree;
    return ((!needs_tree && heap->cached_paths) || solve(heap, needs_tree, error)) &&
           (!needs_objects || load_objects(heap, error)) && (!needs_tree || measure(heap, error)) &&
           require_scratch(heap, wanted, error);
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
    if (!heap->cached_paths)
        path_tree_free(&heap->paths);
    if (!heap->cached_tree)
        dominators_free(&heap->tree);
    cache_close(heap->cached_paths);
    cache_close(heap->cached_tree);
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
