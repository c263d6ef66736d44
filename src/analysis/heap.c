#include "analysis/heap.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/class_traits.h"
#include "base/console.h"

/* Bytes at the peak of each stage. */
enum {
    PATHS_PER_OBJECT = 13,
    OBJECTS_PER_OBJECT = 13,
    TREE_PER_OBJECT = 20,
    GRAPH_PER_OBJECT = 4,
    SOLVER_PER_OBJECT = 24,
    GRAPH_PER_REF = 8,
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

static void use_cache(struct heap *heap, enum heap_extras wanted)
{
    struct cache_part parts[MOST_PARTS];
    describe_paths(heap, parts);
    heap->cached_paths = heap_open_cached(heap, paths_kind, parts, PATH_PARTS);
    if (heap->cached_paths)
        heap->paths = (struct path_tree){.parents = (uint32_t *)parts[0].data,
                                         .via = (int32_t *)parts[1].data,
                                         .order = (uint32_t *)parts[2].data,
                                         .reached = (uint64_t *)parts[3].data,
                                         .precise = (uint64_t *)parts[4].data};
    describe_tree(heap, parts);
    heap->cached_tree =
        wanted & HEAP_DOMINATORS ? heap_open_cached(heap, tree_kind, parts, TREE_PARTS) : NULL;
    if (heap->cached_tree)
        heap->tree = (struct dominator_tree){.dominators = (uint32_t *)parts[0].data,
                                             .retained = (uint64_t *)parts[1].data,
                                             .first_child = (uint32_t *)parts[2].data,
                                             .children = (uint32_t *)parts[3].data};
}

static bool require_memory(const struct heap *heap, bool needs_objects, bool needs_tree,
                           struct error *error)
{
    uint64_t count = heap->object_count, paths = heap->cached_paths ? 0 : PATHS_PER_OBJECT * count;
    uint64_t solving = 0, answering = 0;
    if (needs_tree || !heap->cached_paths)
        solving = GRAPH_PER_OBJECT * count + GRAPH_PER_REF * (uint64_t)heap->snapshot.ref_count;
    if (needs_objects)
        answering = (OBJECTS_PER_OBJECT + SCRATCH_PER_OBJECT) * count;
    if (needs_tree) {
        solving += SOLVER_PER_OBJECT * count;
        answering += TREE_PER_OBJECT * count;
    }
    return memory_require(paths + (solving > answering ? solving : answering), count, error);
}

static void add_object(struct heap *heap, uint32_t id, const struct object *object)
{
    heap->class_ids[id] = object->class_id;
    heap->sizes[id] = object->size;
    if (object->generation < 2)
        bits_set(heap->young, id);
    heap->has_generation_1 |= object->generation == 1;
    if (heap_is_reached(heap, id)) {
        heap->reached_count++;
        heap->reached_bytes += object->size;
        if (heap_is_only_conservative(heap, id)) {
            heap->conservative_count++;
            heap->conservative_bytes += object->size;
        }
    } else if (object->space == SPACE_FROZEN) {
        bits_set(heap->frozen, id);
    } else {
        heap->unreached_count++;
        heap->unreached_bytes += object->size;
    }
}

static bool load_objects(struct heap *heap, struct error *error)
{
    heap->class_ids = memory_array((size_t)heap->object_count + 1, sizeof *heap->class_ids);
    heap->sizes = memory_array((size_t)heap->object_count + 1, sizeof *heap->sizes);
    heap->frozen = bits_new(heap->object_count);
    heap->young = bits_new(heap->object_count);
    if (!heap->class_ids || !heap->sizes || !heap->frozen || !heap->young)
        return error_no_memory(error);
    for (size_t index = 0;; index++) {
        struct object_chunk chunk;
        if (!object_reader_objects(heap->reader, index, &chunk, error))
            return false;
        if (chunk.count == 0)
            return true;
        for (uint32_t i = 0; i < chunk.count; i++)
            add_object(heap, chunk.first_id + i, &chunk.objects[i]);
        console_progress("reading objects", chunk.first_id, heap->object_count);
    }
}

static bool solve(struct heap *heap, bool needs_tree, struct error *error)
{
    struct graph graph;
    bool ok = graph_load(heap->store, &heap->snapshot, &graph, error);
    if (ok && !heap->cached_paths) {
        console_progress("finding paths", 0, 0);
        ok = path_tree_build(&graph, heap->roots, heap->root_count, &heap->paths, error);
        struct cache_part parts[PATH_PARTS];
        describe_paths(heap, parts);
        if (ok)
            cache_save(heap->store, &heap->snapshot, paths_kind, parts, PATH_PARTS);
    }
    if (ok && needs_tree) {
        console_progress("finding dominators", 0, 0);
        ok = dominators_find(&graph, heap->roots, heap->root_count, &heap->paths, &heap->tree,
                             error);
    }
    graph_free(&graph);
    return ok;
}

/* Sizes are read only once the graph is gone, which keeps the peak low. */
static bool analyse(struct heap *heap, enum heap_extras wanted, struct error *error)
{
    use_cache(heap, wanted);
    bool needs_tree = wanted & HEAP_DOMINATORS && !heap->cached_tree;
    bool needs_objects = wanted & HEAP_OBJECTS || needs_tree;
    if (!require_memory(heap, needs_objects, needs_tree, error) ||
        ((needs_tree || !heap->cached_paths) && !solve(heap, needs_tree, error)) ||
        (needs_objects && !load_objects(heap, error)))
        return false;
    if (!needs_tree)
        return true;
    if (!dominators_measure(heap->object_count, heap->sizes, &heap->paths, &heap->tree, error))
        return false;
    struct cache_part parts[TREE_PARTS];
    describe_tree(heap, parts);
    cache_save(heap->store, &heap->snapshot, tree_kind, parts, TREE_PARTS);
    return true;
}

bool heap_open(struct store *store, const struct snapshot *snapshot, enum heap_extras parts,
               struct heap **heap, struct error *error)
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
        ((opened->item_counts = calloc(1, sizeof *opened->item_counts)) ||
         error_no_memory(error)) &&
        ((opened->calls = calloc(1, sizeof *opened->calls)) || error_no_memory(error)) &&
        snapshot_roots(store, snapshot->snapshot_id, &opened->roots, &opened->root_count, error) &&
        analyse(opened, parts, error);
    console_progress_end();
    if (ok)
        *heap = opened;
    else
        heap_close(opened);
    return ok;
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
    if (heap->item_counts)
        map_free(heap->item_counts);
    free(heap->item_counts);
    if (heap->calls)
        snapshot_calls_free(heap->calls);
    free(heap->calls);
    free(heap->roots);
    free(heap->class_ids);
    free(heap->sizes);
    free(heap->frozen);
    free(heap->young);
    free(heap);
}
