#include "analysis/backlinks.h"

bool backlinks_open(const struct heap *heap, struct backlinks *backlinks, struct error *error)
{
    struct graph *graph = &backlinks->graph;
    *graph = (struct graph){.object_count = heap->object_count,
                            .ref_count = (uint32_t)heap->snapshot.ref_count};
    if (!(backlinks->shelf = shelf_open(heap->store, &heap->snapshot)))
        return error_no_memory(error);
    size_t start_count = (size_t)graph->object_count + 2, ref_count = graph->ref_count;
    struct shelf_item item = {"backlinks-1",
                              {{&graph->first_ref, sizeof *graph->first_ref, start_count, NULL},
                               {&graph->targets, sizeof *graph->targets, ref_count, NULL},
                               {&graph->slots, sizeof *graph->slots, ref_count, NULL}}};
    if (shelf_fetch(backlinks->shelf, &item, 1))
        return true;
    if (!graph_load_reversed(heap->store, &heap->snapshot, graph, error))
        return false;
    shelf_make_room(backlinks->shelf, sizeof(uint32_t) * (start_count + 2 * ref_count));
    shelf_put(backlinks->shelf, item);
    return true;
}

void backlinks_close(struct backlinks *backlinks)
{
    shelf_close(backlinks->shelf);
    graph_free(&backlinks->graph);
}
