#include "analysis/downstream.h"

#include <stdlib.h>

/* The reading ends at these parts of the heap's references and of their chunks. */
enum { REFS_DIVISOR = 32, CHUNKS_DIVISOR = 8, REFS_ALWAYS_READ = 4096, CHUNKS_ALWAYS_READ = 4 };

struct reading {
    const struct heap *heap;
    const uint64_t *ends;
    struct downstream *downstream;
    struct id_list waiting;
    uint64_t *is_chunk_read;
    size_t chunks_left, most_refs;
    struct error *error;
};

static bool meet(struct reading *reading, uint32_t id)
{
    if (bits_get(reading->downstream->is_met, id))
        return true;
    bits_set(reading->downstream->is_met, id);
    return bits_get(reading->ends, id) || id_list_add(&reading->waiting, id, reading->error);
}

static bool add_ref(struct reading *reading, const struct ref *ref)
{
    struct downstream *downstream = reading->downstream;
    if (!array_reserve(&downstream->refs, &downstream->capacity, downstream->count + 1,
                       reading->error))
        return false;
    downstream->refs[downstream->count] = (struct downstream_ref){
        ref->to_id, ref->from_id, graph_narrow_slot(ref->slot), (uint32_t)downstream->count};
    downstream->count++;
    return meet(reading, ref->to_id);
}

static bool follow(struct reading *reading, uint32_t id)
{
    struct object_reader *reader = reading->heap->reader;
    struct downstream *downstream = reading->downstream;
    for (size_t index = object_reader_ref_chunk_of(reader, id);; index++) {
        if (downstream->count > reading->most_refs ||
            (!bits_get(reading->is_chunk_read, index) && reading->chunks_left-- == 0)) {
            downstream->is_whole = false;
            return true;
        }
        bits_set(reading->is_chunk_read, index);
        struct ref_chunk chunk;
        if (!object_reader_kept_refs(reader, index, &chunk, reading->error))
            return false;
        size_t at = array_count_below(chunk.refs, chunk.count, from_id, id);
        for (; at < chunk.count && chunk.refs[at].from_id == id; at++)
            if (!add_ref(reading, &chunk.refs[at]))
                return false;
        if (chunk.count == 0 || at < chunk.count)
            return true;
    }
}

static int compare_refs(const void *left, const void *right)
{
    const struct downstream_ref *a = left, *b = right;
    if (a->to_id != b->to_id)
        return a->to_id < b->to_id ? -1 : 1;
    if (a->from_id != b->from_id)
        return a->from_id < b->from_id ? -1 : 1;
    return (a->turn > b->turn) - (a->turn < b->turn);
}

bool downstream_read(const struct heap *heap, const struct id_list *starts, const uint64_t *ends,
                     struct downstream *downstream, struct error *error)
{
    *downstream = (struct downstream){.is_whole = true, .is_met = bits_new(heap->object_count)};
    size_t chunk_count = object_reader_ref_chunk_of(heap->reader, UINT32_MAX);
    struct reading reading = {
        .heap = heap,
        .ends = ends,
        .downstream = downstream,
        .is_chunk_read = bits_new(chunk_count),
        .chunks_left = CHUNKS_ALWAYS_READ + chunk_count / CHUNKS_DIVISOR,
        .most_refs = REFS_ALWAYS_READ + (size_t)heap->snapshot.ref_count / REFS_DIVISOR,
        .error = error,
    };
    bool ok = (downstream->is_met && reading.is_chunk_read) || error_no_memory(error);
    for (size_t i = 0; ok && i < starts->count; i++)
        ok = meet(&reading, starts->ids[i]);
    while (ok && downstream->is_whole && reading.waiting.count > 0)
        ok = follow(&reading, reading.waiting.ids[--reading.waiting.count]);
    if (ok && downstream->is_whole && downstream->count > 1)
        qsort(downstream->refs, downstream->count, sizeof *downstream->refs, compare_refs);
    free(reading.waiting.ids);
    free(reading.is_chunk_read);
    return ok;
}

void downstream_free(struct downstream *downstream)
{
    free(downstream->is_met);
    free(downstream->refs);
    *downstream = (struct downstream){0};
}
