#include <stdlib.h>
#include <string.h>

#include "analysis/ranking.h"
#include "analysis/reach.h"
#include "analysis/waste_search.h"
#include "base/array.h"
#include "store/recording.h"

/* Collections double when they are full, so up to half of one is empty by design. */
enum { SPARSE_BELOW_ONE_IN = 4, SHORTEST_SPARSE_ARRAY = 16 };

/* CoreCLR's regions start at a multiple of this, with their first object just behind. */
enum { REGION_ALIGNMENT = 1 << 20, REGION_HEADER_SIZE = 128, LARGE_REGION_SIZE = 32 << 20 };
enum { LARGE_OBJECT_PADDING = 64 };
enum { CORECLR_HEADER_SIZE = 8 }; /* counts in an object's size, but lies before its address */

void waste_charge(struct waste_search *search, uint32_t id, uint64_t bytes)
{
    struct waste_tally *tally = &search->tallies[search->shape_ids[id]];
    tally->bytes += bytes;
    if (tally->count++ == 0)
        tally->example = id;
}

bool waste_charge_regions(struct waste_search *search, const uint64_t *marked)
{
    const struct heap *heap = search->heap;
    uint32_t *entries = memory_array((size_t)heap->object_count + 1, sizeof *entries);
    if (!entries)
        return error_no_memory(search->error);
    for (uint32_t i = 0; i < heap->object_count; i++) {
        uint32_t id = heap->paths.order[i];
        if (!bits_get(marked, id))
            continue;
        entries[id] = entries[heap->paths.parents[id]];
        if (entries[id] == 0) {
            entries[id] = search->shape_ids[id];
            waste_charge(search, id, 0);
        }
        search->tallies[entries[id]].bytes += heap_size_of(heap, id);
    }
    free(entries);
    return true;
}

bool waste_add(struct waste_search *search, const struct waste_tally *tally, const char *subject,
               size_t subject_size)
{
    struct waste_list *list = search->list;
    if (!array_reserve(&list->items, &list->capacity, list->count + 1, search->error))
        return false;
    struct waste *waste = &list->items[list->count++];
    *waste = (struct waste){.bytes = tally->bytes,
                            .count = tally->count,
                            .generation = GENERATION_UNKNOWN,
                            .subject = strndup(subject, subject_size)};
    return (waste->subject || error_no_memory(search->error)) &&
           path_to(search->heap, tally->example, FIELD_ANY_INDEX, &waste->path, search->error);
}

static bool add_tallies(struct waste_search *search)
{
    struct ranking ranking = {.top = search->top};
    bool ok = true;
    for (uint32_t shape = 0; ok && shape < search->shapes.count; shape++) {
        const struct waste_tally *tally = &search->tallies[shape];
        search->list->bytes += tally->bytes;
        if (tally->count > 0 && tally->bytes >= search->min_bytes)
            ok = ranking_offer(&ranking, shape, tally->bytes, search->error);
    }
    ranking_settle(&ranking);
    for (size_t i = 0; ok && i < ranking.count; i++) {
        const struct waste_tally *tally = &search->tallies[ranking.items[i].id];
        const char *class = heap_class_of(search->heap, tally->example);
        ok = waste_add(search, tally, class, strlen(class));
    }
    free(ranking.items);
    memset(search->tallies, 0, search->shapes.count * sizeof *search->tallies);
    return ok;
}

/* An element without references is known to be empty only if it is itself a reference, or an entry
 * of one of the framework's collections. A layout need not list an element as a field. */
static uint64_t *mark_telling_arrays(const struct waste_search *search)
{
    static const char collections[] = "System.Collections.";
    const struct heap *heap = search->heap;
    uint32_t limit = class_catalog_limit(heap->catalog);
    uint64_t *refers = bits_new(limit), *telling = refers ? bits_new(limit) : NULL;
    for (uint32_t id = 1; telling && id <= heap->object_count; id++) {
        uint32_t ref = search->graph.first_ref[id];
        if (ref < search->graph.first_ref[id + 1] && search->graph.slots[ref] > SLOT_UNKNOWN)
            bits_set(refers, heap->class_ids[id]);
    }
    for (uint32_t id = 1; telling && id < limit; id++) {
        const struct class_layout *layout = class_catalog_layout(heap->catalog, id);
        if (layout)
            search->list->unknown = NULL;
        if (layout && layout->element_size && (layout->field_count || bits_get(refers, id)) &&
            (layout->element_size == sizeof(uint64_t) ||
             strncmp(heap_class_name(heap, id), collections, strlen(collections)) == 0))
            bits_set(telling, id);
    }
    free(refers);
    return telling;
}

static uint64_t count_used_elements(const struct graph *graph, uint32_t id,
                                    const struct class_layout *layout)
{
    uint64_t used = 0, last = UINT64_MAX;
    for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++) {
        if (graph->slots[ref] < SLOT_UNKNOWN)
            continue;
        uint64_t element =
            ((uint64_t)graph->slots[ref] * 8 - layout->array_start) / layout->element_size;
        used += element != last || graph->slots[ref] == SLOT_UNKNOWN;
        last = element;
    }
    return used;
}

static bool find_sparse_arrays(struct waste_search *search)
{
    const struct heap *heap = search->heap;
    search->list->unknown = "the snapshot has no field layouts";
    uint64_t *telling = mark_telling_arrays(search);
    if (!telling)
        return error_no_memory(search->error);
    for (uint32_t id = 1; id <= heap->object_count; id++) {
        if (!bits_get(telling, heap->class_ids[id]) || !heap_is_alive(heap, id))
            continue;
        const struct class_layout *layout =
            class_catalog_layout(heap->catalog, heap->class_ids[id]);
        uint64_t overhead = layout->array_start + (search->is_mono ? 0 : CORECLR_HEADER_SIZE);
        uint64_t length = heap_size_of(heap, id) > overhead
                              ? (heap_size_of(heap, id) - overhead) / layout->element_size
                              : 0;
        uint64_t used = count_used_elements(&search->graph, id, layout);
        if (length >= SHORTEST_SPARSE_ARRAY && used * SPARSE_BELOW_ONE_IN < length &&
            !heap_is_statics_table(heap, id))
            waste_charge(search, id, (length - used) * layout->element_size);
    }
    free(telling);
    return true;
}

/* What is in the queue itself is dead, whatever a stack word says. What it refers to may well be a
 * running method's too. */
static bool spare_what_stacks_reach(const struct waste_search *search, uint64_t *waiting)
{
    const struct heap *heap = search->heap;
    uint64_t *held = bits_new(heap->object_count);
    if (!held)
        return error_no_memory(search->error);
    for (uint32_t id = 1; id <= heap->object_count; id++)
        if (bits_get(waiting, id) ? !heap->paths.parents[id] : bits_get(heap->paths.precise, id))
            bits_set(held, id);
    bool ok = reach_mark(&search->graph, heap->roots, heap->root_count, ROOTS_CONSERVATIVE, held,
                         search->error);
    for (uint32_t id = 1; ok && id <= heap->object_count; id++)
        if (bits_get(held, id) && heap->paths.parents[id])
            bits_clear(waiting, id);
    free(held);
    return ok;
}

static bool find_finalizer_backlog(struct waste_search *search)
{
    const struct heap *heap = search->heap;
    if (!heap->snapshot.has_all_roots) {
        search->list->unknown = WASTE_LACKS_ROOTS;
        return true;
    }
    uint64_t *waiting = heap_charged_to(heap, ROOT_FINALIZER_QUEUE);
    bool ok =
        waiting ? spare_what_stacks_reach(search, waiting) && waste_charge_regions(search, waiting)
                : error_no_memory(search->error);
    free(waiting);
    return ok;
}

/* Space between two regions is not the heap's, and costs nothing. */
static bool share_large_region(const struct object *before, const struct object *after)
{
    return before->space == SPACE_LARGE && after->space == SPACE_LARGE &&
           after->address % REGION_ALIGNMENT > REGION_HEADER_SIZE &&
           after->address - before->address - before->size < LARGE_REGION_SIZE;
}

/* Each gap is charged to the next object that is no garbage, which keeps its space from being given
 * back. `open` is the gaps that wait for one. */
static void pass_object(struct waste_search *search, const struct object *before,
                        const struct object *object, uint32_t id, uint64_t *open)
{
    uint64_t gap = object->address - before->address - before->size;
    if (!share_large_region(before, object))
        *open = 0;
    else if (gap > LARGE_OBJECT_PADDING)
        *open += gap;
    if (*open && heap_may_be_held(search->heap, id)) {
        waste_charge(search, id, *open);
        *open = 0;
    }
}

static bool find_large_object_gaps(struct waste_search *search)
{
    struct object before = {0};
    struct object_chunk chunk;
    uint64_t open = 0;
    for (size_t index = 0;; index++) {
        if (!object_reader_objects(search->heap->reader, index, &chunk, search->error))
            return false;
        if (chunk.count == 0)
            return true;
        for (uint32_t i = 0; i < chunk.count; before = chunk.objects[i++])
            pass_object(search, &before, &chunk.objects[i], chunk.first_id + i, &open);
    }
}

static bool find_gaps_where_known(struct waste_search *search)
{
    if (strcmp(search->heap->snapshot.method, "import") == 0)
        search->list->unknown = WASTE_LACKS_PLACES;
    else if (search->is_mono)
        search->list->unknown = "only CoreCLR has one heap for large objects";
    return search->list->unknown || find_large_object_gaps(search);
}

bool waste_find(const struct heap *heap, uint64_t min_bytes, size_t top,
                struct waste_report *report, struct error *error)
{
    static bool (*const searches[WASTE_KIND_COUNT])(struct waste_search *) = {
        [WASTE_DUPLICATE_STRINGS] = waste_find_duplicate_strings,
        [WASTE_SPARSE_ARRAYS] = find_sparse_arrays,
        [WASTE_EVENT_HANDLERS] = waste_find_event_handlers,
        [WASTE_FINALIZER_BACKLOG] = find_finalizer_backlog,
        [WASTE_LARGE_OBJECT_GAPS] = find_gaps_where_known,
        [WASTE_PINNING] = waste_find_pinning,
    };
    *report = (struct waste_report){0};
    struct waste_search search = {.heap = heap, .min_bytes = min_bytes, .top = top, .error = error};
    char *flavor = NULL;
    bool ok = recording_get_metadata(heap->store, heap->snapshot.recording_id, "runtime.flavor",
                                     &flavor, error) &&
              graph_load(heap->store, &heap->snapshot, &search.graph, error) &&
              shapes_assign(&search.shapes, heap, NULL, &search.shape_ids, error);
    search.is_mono = flavor && strcmp(flavor, "mono") == 0;
    search.tallies = memory_array(search.shapes.count, sizeof *search.tallies);
    ok = ok && (search.tallies || error_no_memory(error));
    for (size_t kind = 0; ok && kind < WASTE_KIND_COUNT; kind++) {
        search.list = &report->lists[kind];
        ok = searches[kind](&search) && add_tallies(&search);
    }
    free(flavor);
    free(search.tallies);
    free(search.shape_ids);
    shapes_free(&search.shapes);
    graph_free(&search.graph);
    if (!ok)
        waste_report_free(report);
    return ok;
}

void waste_report_free(struct waste_report *report)
{
    for (struct waste_list *list = report->lists; list < report->lists + WASTE_KIND_COUNT; list++) {
        for (size_t i = 0; i < list->count; i++) {
            free(list->items[i].subject);
            path_free(&list->items[i].path);
        }
        free(list->items);
    }
    *report = (struct waste_report){0};
}
