#include "analysis/graph.h"

#include <string.h>

#include "analysis/memory.h"
#include "base/console.h"

bool graph_create(uint32_t object_count, uint32_t ref_count, struct graph *graph,
                  struct error *error)
{
    *graph = (struct graph){
        .object_count = object_count,
        .ref_count = ref_count,
        .first_ref = memory_large((size_t)object_count + 2, sizeof *graph->first_ref),
        .targets = memory_large(ref_count, sizeof *graph->targets),
        .slots = memory_large(ref_count, sizeof *graph->slots),
    };
    return (graph->first_ref && graph->targets && graph->slots) || error_no_memory(error);
}

void graph_free(struct graph *graph)
{
    memory_large_free(graph->first_ref);
    memory_large_free(graph->targets);
    memory_large_free(graph->slots);
    *graph = (struct graph){0};
}

void graph_drop_slots(struct graph *graph)
{
    memory_large_free(graph->slots);
    graph->slots = NULL;
}

/* Takes one chunk; `before` references came in earlier ones. */
typedef void chunk_handler(struct graph *graph, const struct ref_chunk *chunk, uint32_t before);

static bool read_refs(struct object_reader *reader, chunk_handler *handle, struct graph *graph,
                      struct error *error)
{
    uint32_t count = 0;
    struct ref_chunk chunk;
    for (size_t index = 0;; index++) {
        if (!object_reader_refs(reader, index, &chunk, error))
            return false;
        if (chunk.count == 0 || chunk.count > graph->ref_count - count)
            break;
        handle(graph, &chunk, count);
        count += chunk.count;
        console_progress("reading references", count, graph->ref_count);
    }
    return (chunk.count == 0 && count == graph->ref_count) ||
           error_set(error, "the snapshot's references do not add up, so its file is damaged; "
                            "use another copy");
}

static void append_refs(struct graph *graph, const struct ref_chunk *chunk, uint32_t before)
{
    for (uint32_t i = 0; i < chunk->count; i++) {
        graph->first_ref[chunk->refs[i].from_id]++;
        graph->targets[before + i] = chunk->refs[i].to_id;
        graph->slots[before + i] = graph_narrow_slot(chunk->refs[i].slot);
    }
}

static void count_referrers(struct graph *graph, const struct ref_chunk *chunk, uint32_t before)
{
    (void)before;
    for (uint32_t i = 0; i < chunk->count; i++)
        graph->first_ref[chunk->refs[i].to_id]++;
}

static void place_referrers(struct graph *graph, const struct ref_chunk *chunk, uint32_t before)
{
    (void)before;
    for (uint32_t i = 0; i < chunk->count; i++) {
        uint32_t at = graph->first_ref[chunk->refs[i].to_id]++;
        graph->targets[at] = chunk->refs[i].from_id;
        graph->slots[at] = graph_narrow_slot(chunk->refs[i].slot);
    }
}

static void counts_to_starts(struct graph *graph)
{
    uint32_t start = 0;
    for (size_t id = 0; id < (size_t)graph->object_count + 2; id++) {
        uint32_t count = graph->first_ref[id];
        graph->first_ref[id] = start;
        start += count;
    }
}

bool graph_can_hold(const struct snapshot *snapshot, struct error *error)
{
    return ((uint64_t)snapshot->ref_count < UINT32_MAX &&
            (uint64_t)snapshot->stored_object_count <= MAX_OBJECTS) ||
           error_set(error, "the snapshot has over four billion references, more than can be "
                            "analysed; report and sql still work");
}

static bool load(struct store *store, const struct snapshot *snapshot, bool is_reversed,
                 struct graph *graph, struct error *error)
{
    *graph = (struct graph){0};
    struct object_reader *reader;
    if (!object_reader_open(store, snapshot, &reader, error))
        return false;
    uint64_t objects = (uint64_t)snapshot->stored_object_count;
    uint64_t refs = (uint64_t)snapshot->ref_count;
    bool ok = graph_can_hold(snapshot, error) &&
              memory_plan(4 * objects + 8 * refs, objects, error) &&
              graph_create((uint32_t)objects, (uint32_t)refs, graph, error) &&
              read_refs(reader, is_reversed ? count_referrers : append_refs, graph, error);
    if (ok)
        counts_to_starts(graph);
    if (ok && is_reversed) {
        /* Placing moves each start up to the next one. */
        ok = read_refs(reader, place_referrers, graph, error);
        memmove(graph->first_ref + 1, graph->first_ref, (objects + 1) * sizeof *graph->first_ref);
    }
    console_progress_end();
    object_reader_close(reader);
    if (!ok)
        graph_free(graph);
    return ok;
}

bool graph_load(struct store *store, const struct snapshot *snapshot, struct graph *graph,
                struct error *error)
{
    return load(store, snapshot, false, graph, error);
}

bool graph_load_reversed(struct store *store, const struct snapshot *snapshot, struct graph *graph,
                         struct error *error)
{
    return load(store, snapshot, true, graph, error);
}
