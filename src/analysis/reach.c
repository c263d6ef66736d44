#include "analysis/reach.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/memory.h"
#include "store/cache.h"

enum { LOOKAHEAD = 16, BYTES_PER_OBJECT = 9, BYTES_PER_REF = 8 };
enum { MOST_QUICK_OBJECTS = 2000000, MOST_QUICK_REFS = 3 * MOST_QUICK_OBJECTS };

static const char garbage_kind[] = "garbage-1";

/* A breadth-first search. */
struct marking {
    uint64_t *marks;
    uint32_t *queue, queued;
};

static inline void mark(struct marking *marking, uint32_t id)
{
    if (bits_get(marking->marks, id))
        return;
    bits_set(marking->marks, id);
    marking->queue[marking->queued++] = id;
}

bool reach_mark(const struct graph *graph, const struct root *roots, size_t root_count,
                enum root_choice choice, uint64_t *marks, struct error *error)
{
    uint32_t *queue = memory_array(graph->object_count, sizeof *queue);
    if (!queue)
        return error_no_memory(error);
    struct marking marking = {.queue = queue};
    marking.marks = marks;
    for (size_t i = 0; i < root_count; i++)
        if (choice & (roots[i].is_conservative ? ROOTS_CONSERVATIVE : ROOTS_PRECISE))
            mark(&marking, roots[i].object_id);
    for (uint32_t done = 0; done < marking.queued; done++) {
        if (marking.queued - done > LOOKAHEAD) {
            __builtin_prefetch(&graph->first_ref[queue[done + LOOKAHEAD]]);
            __builtin_prefetch(&graph->targets[graph->first_ref[queue[done + LOOKAHEAD / 2]]]);
        }
        uint32_t id = queue[done];
        for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++)
            mark(&marking, graph->targets[ref]);
    }
    free(queue);
    return true;
}

bool reach_is_collected(const struct snapshot *snapshot)
{
    /* A background collection spares all that was allocated while it ran. */
    return snapshot->after_full_gc && !snapshot->is_background_gc;
}

bool reach_can_tell(const struct snapshot *snapshot)
{
    return !snapshot->is_estimate && snapshot->total_bytes != UNMEASURED &&
           (reach_is_collected(snapshot) || (snapshot->is_full && snapshot->has_all_roots));
}

bool reach_is_quick(const struct snapshot *snapshot)
{
    return reach_can_tell(snapshot) &&
           (reach_is_collected(snapshot) || (snapshot->stored_object_count <= MOST_QUICK_OBJECTS &&
                                             snapshot->ref_count <= MOST_QUICK_REFS));
}

bool reach_require(const struct snapshot *snapshot, struct error *error)
{
    return reach_can_tell(snapshot) ||
           error_set(error,
                     "snapshot %lld cannot tell reachable objects from garbage; take one with "
                     "--gc, or on .NET 8 and later with --full",
                     (long long)snapshot->snapshot_id);
}

static bool add_up_unmarked(struct object_reader *reader, const uint64_t *marks,
                            uint32_t class_limit, struct class_garbage *garbage,
                            struct error *error)
{
    for (size_t index = 0;; index++) {
        struct object_chunk chunk;
        if (!object_reader_objects(reader, index, &chunk, error))
            return false;
        if (chunk.count == 0)
            return true;
        for (uint32_t i = 0; i < chunk.count; i++) {
            const struct object *object = &chunk.objects[i];
            if (bits_get(marks, chunk.first_id + i) || object->space == SPACE_FROZEN ||
                object->class_id >= class_limit)
                continue;
            struct class_garbage *sum = &garbage[object->class_id];
            sum->count++;
            if (__builtin_add_overflow(sum->bytes, object->size, &sum->bytes))
                sum->bytes = INT64_MAX;
        }
    }
}

static bool load_and_mark(struct store *store, const struct snapshot *snapshot, uint64_t *marks,
                          struct error *error)
{
    struct root *roots;
    size_t root_count;
    struct graph graph = {0};
    bool ok = snapshot_roots(store, snapshot->snapshot_id, &roots, &root_count, error) &&
              graph_load(store, snapshot, &graph, error) &&
              reach_mark(&graph, roots, root_count, ROOTS_ALL, marks, error);
    graph_free(&graph);
    free(roots);
    return ok;
}

static bool find_garbage(struct store *store, const struct snapshot *snapshot, uint32_t class_limit,
                         struct class_garbage *garbage, struct error *error)
{
    uint64_t objects = (uint64_t)snapshot->stored_object_count;
    uint64_t needed = BYTES_PER_OBJECT * objects + BYTES_PER_REF * (uint64_t)snapshot->ref_count;
    struct object_reader *reader;
    if (!object_reader_open(store, snapshot, &reader, error))
        return false;
    uint64_t *marks = NULL;
    bool ok = memory_require(needed, objects, error) &&
              ((marks = bits_new(objects)) || error_no_memory(error)) &&
              load_and_mark(store, snapshot, marks, error) &&
              add_up_unmarked(reader, marks, class_limit, garbage, error);
    object_reader_close(reader);
    free(marks);
    return ok;
}

/* The file may have gained classes since the entry was made; none of those has garbage in it. */
static bool copy_cached(const struct snapshot *snapshot, struct class_garbage *garbage, size_t size)
{
    struct cache_part part;
    struct cache_entry *entry = cache_open(snapshot, garbage_kind, &part, 1);
    if (entry)
        memcpy(garbage, part.data, part.size < size ? part.size : size);
    cache_close(entry);
    return entry != NULL;
}

bool reach_garbage_by_class(struct store *store, const struct snapshot *snapshot,
                            uint32_t class_limit, struct class_garbage **garbage,
                            struct error *error)
{
    if (!(*garbage = memory_array(class_limit, sizeof **garbage)))
        return error_no_memory(error);
    size_t size = class_limit * sizeof **garbage;
    bool is_slow = !reach_is_quick(snapshot);
    if (reach_is_collected(snapshot) || (is_slow && copy_cached(snapshot, *garbage, size)))
        return true;
    if (!find_garbage(store, snapshot, class_limit, *garbage, error)) {
        free(*garbage);
        *garbage = NULL;
        return false;
    }
    if (is_slow)
        cache_save(store, snapshot, garbage_kind, &(struct cache_part){*garbage, size}, 1);
    return true;
}
