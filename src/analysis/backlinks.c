#include "analysis/backlinks.h"

#include "base/array.h"
#include "store/cache.h"

static const char kind[] = "backlinks-1";

static void describe(const struct graph *graph, struct cache_part *parts)
{
    parts[0] = (struct cache_part){graph->first_ref, ((size_t)graph->object_count + 2) * 4};
    parts[1] = (struct cache_part){graph->targets, (size_t)graph->ref_count * 4};
    parts[2] = (struct cache_part){graph->slots, (size_t)graph->ref_count * 4};
}

bool backlinks_open(const struct heap *heap, struct backlinks *backlinks, struct error *error)
{
    struct graph *graph = &backlinks->graph;
    *graph = (struct graph){.object_count = heap->object_count,
                            .ref_count = (uint32_t)heap->snapshot.ref_count};
    struct cache_part parts[3];
    describe(graph, parts);
    backlinks->cached = heap_open_cached(heap, kind, parts, COUNT_OF(parts));
    if (backlinks->cached) {
        graph->first_ref = (uint32_t *)parts[0].data;
        graph->targets = (uint32_t *)parts[1].data;
        graph->slots = (int32_t *)parts[2].data;
        return true;
    }
    if (!graph_load_reversed(heap->store, &heap->snapshot, graph, error))
        return false;
    describe(graph, parts);
    cache_save(heap->store, &heap->snapshot, kind, parts, COUNT_OF(parts));
    return true;
}

void backlinks_close(struct backlinks *backlinks)
{
    if (!backlinks->cached)
        graph_free(&backlinks->graph);
    cache_close(backlinks->cached);
}
