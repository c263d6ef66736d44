#include "analysis/graph.h"

#include <string.h>

#include "analysis/memory.h"
#include "base/console.h"

bool graph_create_without_slots(uint32_t object_count, uint32_t ref_count, struct graph *graph,
                                struct error *error)
{
    *graph = (struct graph){
        .object_count = object_count,
        .ref_count = ref_count,
        .first_ref = memory_large((size_t)object_count + 2, sizeof *graph->first_ref),
        .targets = memory_large(ref_count, sizeof *graph->targets),
    };
    return (graph->first_ref && graph->targets) || error_no_memory(error);
}

bool graph_create(uint32_t object_count, uint32_t ref_count, struct graph *graph,
                  struct error *error)
{
    return graph_create_without_slots(object_count, ref_count, graph, error) &&
           ((graph->slots = memory_large(ref_count, sizeof *graph->slots)) ||
            error_no_memory(error));
}

void graph_free(struct graph *graph)
{
    memory_large_free(graph->first_ref);
    memory_large_free(graph->targets);
    memory_large_free(graph->slots);
    *graph = (struct graph){0};
}

struct loader {
    struct graph *graph;
    struct delta_list *lean_slots; /* or NULL */
    uint32_t last_slot;
    struct error *error;
};

/* Takes one chunk; `before` references came in earlier ones. */
typedef bool chunk_handler(struct loader *loader, const struct ref_chunk *chunk, uint32_t before);

static bool read_refs(struct object_reader *reader, chunk_handler *handle, struct loader *loader)
{
    uint32_t count = 0, ref_count = loader->graph->ref_count;
    struct ref_chunk chunk;
    for (size_t index = 0;; index++) {
        if (!object_reader_refs(reader, index, &chunk, loader->error))
            return false;
        if (chunk.count == 0 || chunk.count > ref_count - count)
            break;
        if (!handle(loader, &chunk, count))
            return false;
        count += chunk.count;
        console_progress("reading references", count, ref_count);
    }
    return (chunk.count == 0 && count == ref_count) ||
           error_set(loader->error, "the snapshot's references do not add up, so its file is "
                                    "damaged; use another copy");
}

/* Notes where each object's references end. */
static bool append_refs(struct loader *loader, const struct ref_chunk *chunk, uint32_t before)
{
    uint32_t *ends = loader->graph->first_ref + 1, *targets = loader->graph->targets;
    int32_t *slots = loader->graph->slots;
    struct delta_list *lean_slots = loader->lean_slots;
    uint32_t last_slot = loader->last_slot;
    const struct ref *ref = chunk->refs;
    for (uint32_t at = before, end = before + chunk->count; at < end; at++, ref++) {
        int32_t slot = graph_narrow_slot(ref->slot);
        ends[ref->from_id] = at + 1;
        targets[at] = ref->to_id;
        if (!lean_slots)
            slots[at] = slot;
        else if (!delta_list_put(lean_slots, at, last_slot, (uint32_t)slot, loader->error))
            return false;
        last_slot = (uint32_t)slot;
    }
    loader->last_slot = last_slot;
    return true;
}

static bool read_forwards(struct object_reader *reader, struct loader *loader)
{
    if (!read_refs(reader, append_refs, loader))
        return false;
    uint32_t *first_ref = loader->graph->first_ref, end = 0;
    for (size_t id = 0, limit = (size_t)loader->graph->object_count + 2; id < limit; id++)
        first_ref[id] = end = first_ref[id] > end ? first_ref[id] : end;
    return true;
}

static bool count_referrers(struct loader *loader, const struct ref_chunk *chunk, uint32_t before)
{
    (void)before;
    for (uint32_t i = 0; i < chunk->count; i++)
        loader->graph->first_ref[chunk->refs[i].to_id]++;
    return true;
}

static bool place_referrers(struct loader *loader, const struct ref_chunk *chunk, uint32_t before)
{
    (void)before;
    struct graph *graph = loader->graph;
    for (uint32_t i = 0; i < chunk->count; i++) {
        uint32_t at = graph->first_ref[chunk->refs[i].to_id]++;
        graph->targets[at] = chunk->refs[i].from_id;
        graph->slots[at] = graph_narrow_slot(chunk->refs[i].slot);
    }
    return true;
}

static bool read_backwards(struct object_reader *reader, struct loader *loader)
{
    uint32_t *first_ref = loader->graph->first_ref, start = 0;
    size_t limit = (size_t)loader->graph->object_count + 1;
    if (!read_refs(reader, count_referrers, loader))
        return false;
    for (size_t id = 0; id <= limit; id++) {
        uint32_t count = first_ref[id];
        first_ref[id] = start;
        start += count;
    }
    /* Placing moves each start up to the next one. */
    bool ok = read_refs(reader, place_referrers, loader);
    memmove(first_ref + 1, first_ref, limit * sizeof *first_ref);
    return ok;
}

bool graph_can_hold(const struct snapshot *snapshot, struct error *error)
{
    return ((uint64_t)snapshot->ref_count < UINT32_MAX &&
            (uint64_t)snapshot->stored_object_count <= MAX_OBJECTS) ||
           error_set(error, "the snapshot has over four billion references, more than can be "
                            "analysed; report and sql still work");
}

static bool make_room(uint64_t objects, uint64_t refs, const struct loader *loader)
{
    struct graph *graph = loader->graph;
    struct delta_list *lean_slots = loader->lean_slots;
    if (!memory_plan(4 * objects + (lean_slots ? 5 : 8) * refs, objects, loader->error))
        return false;
    if (!lean_slots)
        return graph_create((uint32_t)objects, (uint32_t)refs, graph, loader->error);
    return graph_create_without_slots((uint32_t)objects, (uint32_t)refs, graph, loader->error) &&
           ((lean_slots->deltas = memory_large(refs, 1)) || error_no_memory(loader->error));
}

static bool load(struct store *store, const struct snapshot *snapshot,
                 bool (*read)(struct object_reader *, struct loader *), struct loader loader)
{
    *loader.graph = (struct graph){0};
    struct object_reader *reader;
    if (!object_reader_open(store, snapshot, &reader, loader.error))
        return false;
    bool ok = graph_can_hold(snapshot, loader.error) &&
              make_room((uint64_t)snapshot->stored_object_count, (uint64_t)snapshot->ref_count,
                        &loader) &&
              read(reader, &loader);
    console_progress_end();
    object_reader_close(reader);
    if (!ok)
        graph_free(loader.graph);
    return ok;
}

bool graph_load(struct store *store, const struct snapshot *snapshot, struct graph *graph,
                struct error *error)
{
    return load(store, snapshot, read_forwards, (struct loader){.graph = graph, .error = error});
}

bool graph_load_lean(struct store *store, const struct snapshot *snapshot, struct graph *graph,
                     struct delta_list *slots, struct error *error)
{
    *slots = (struct delta_list){0};
    return load(store, snapshot, read_forwards,
                (struct loader){.graph = graph, .lean_slots = slots, .error = error});
}

bool graph_load_reversed(struct store *store, const struct snapshot *snapshot, struct graph *graph,
                         struct error *error)
{
    return load(store, snapshot, read_backwards, (struct loader){.graph = graph, .error = error});
}
