/* Few decoded chunks are kept, as each is large and mostly of no use. So objects wait until a sweep
 * comes to their chunk. It goes from high ids to low ones, as most objects refer to older ones. */
#include "analysis/downstream.h"

#include <stdlib.h>

/* The reading gives up at this part of the heap's references, or when it has decoded as many chunks
 * as there are. The first chunks that it meets are kept, up to this part of all. */
enum { REFS_DIVISOR = 16, KEPT_DIVISOR = 16, REFS_ALWAYS_READ = 4096, CHUNKS_ALWAYS_KEPT = 4 };
enum { MOST_SWEEPS = 64 };

struct reading {
    const struct heap *heap;
    const uint64_t *ends;
    struct downstream *downstream;
    struct id_list at_hand;     /* objects to follow now, whose chunk was just read */
    uint32_t first_id, last_id; /* of that chunk */
    uint64_t *is_waiting;       /* a bit for each other object to follow */
    size_t waiting_count;
    uint64_t *is_chunk_kept;
    size_t last_passing; /* the index of the last chunk that was not kept */
    size_t keeps_left, chunks_left, most_refs;
    struct error *error;
};

static bool meet(struct reading *reading, uint32_t id)
{
    if (bits_get(reading->downstream->is_met, id))
        return true;
    bits_set(reading->downstream->is_met, id);
    if (bits_get(reading->ends, id)) {
        reading->downstream->has_met_an_end = true;
        return true;
    }
    if (id >= reading->first_id && id <= reading->last_id)
        return id_list_add(&reading->at_hand, id, reading->error);
    bits_set(reading->is_waiting, id);
    reading->waiting_count++;
    return true;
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

static bool read_chunk(struct reading *reading, size_t index, struct ref_chunk *chunk)
{
    struct object_reader *reader = reading->heap->reader;
    if (!bits_get(reading->is_chunk_kept, index) && reading->keeps_left > 0) {
        reading->keeps_left--;
        bits_set(reading->is_chunk_kept, index);
    }
    if (bits_get(reading->is_chunk_kept, index))
        return object_reader_kept_refs(reader, index, chunk, reading->error);
    if (index != reading->last_passing && reading->chunks_left-- == 0)
        reading->downstream->is_whole = false;
    reading->last_passing = index;
    return object_reader_refs(reader, index, chunk, reading->error);
}

static bool follow(struct reading *reading, uint32_t id)
{
    struct downstream *downstream = reading->downstream;
    size_t index = object_reader_ref_chunk_of(reading->heap->reader, id);
    for (; downstream->is_whole; index++) {
        struct ref_chunk chunk;
        if (!read_chunk(reading, index, &chunk))
            return false;
        if (chunk.count == 0)
            break;
        reading->first_id = chunk.refs[0].from_id;
        reading->last_id = chunk.refs[chunk.count - 1].from_id;
        size_t at = array_count_below(chunk.refs, chunk.count, from_id, id);
        for (; at < chunk.count && chunk.refs[at].from_id == id; at++)
            if (!add_ref(reading, &chunk.refs[at]))
                return false;
        if (downstream->count > reading->most_refs)
            downstream->is_whole = false;
        if (at < chunk.count)
            break;
    }
    return true;
}

static bool sweep(struct reading *reading)
{
    struct id_list *at_hand = &reading->at_hand;
    bool ok = true;
    for (uint32_t word = reading->heap->object_count / 64 + 1; word-- > 0;) {
        while (ok && reading->downstream->is_whole && reading->is_waiting[word]) {
            uint32_t id = word * 64 + 63 - (uint32_t)__builtin_clzll(reading->is_waiting[word]);
            bits_clear(reading->is_waiting, id);
            reading->waiting_count--;
            ok = follow(reading, id);
            while (ok && at_hand->count > 0)
                ok = follow(reading, at_hand->ids[--at_hand->count]);
        }
    }
    return ok;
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
        .is_waiting = bits_new(heap->object_count),
        .is_chunk_kept = bits_new(chunk_count),
        .last_passing = SIZE_MAX,
        .keeps_left = CHUNKS_ALWAYS_KEPT + chunk_count / KEPT_DIVISOR,
        .chunks_left = chunk_count,
        .most_refs = REFS_ALWAYS_READ + (size_t)heap->snapshot.ref_count / REFS_DIVISOR,
        .error = error,
    };
    bool ok = (downstream->is_met && reading.is_waiting && reading.is_chunk_kept) ||
              error_no_memory(error);
    for (size_t i = 0; ok && i < starts->count; i++)
        ok = meet(&reading, starts->ids[i]);
    for (int i = 0; ok && downstream->is_whole && reading.waiting_count > 0 && i < MOST_SWEEPS; i++)
        ok = sweep(&reading);
    downstream->is_whole &= reading.waiting_count == 0;
    if (ok && downstream->is_whole && downstream->has_met_an_end && downstream->count > 1)
        qsort(downstream->refs, downstream->count, sizeof *downstream->refs, compare_refs);
    free(reading.at_hand.ids);
    free(reading.is_waiting);
    free(reading.is_chunk_kept);
    return ok;
}

void downstream_free(struct downstream *downstream)
{
    free(downstream->is_met);
    free(downstream->refs);
    *downstream = (struct downstream){0};
}
