#include "analysis/survivors.h"

#include <stdlib.h>

#include "store/query.h"

/* A bit for each object that a conservative root points at. NULL without memory. */
static uint64_t *mark_stack_words(const struct heap *heap)
{
    uint64_t *marks = bits_new(heap->object_count);
    for (size_t i = 0; marks && i < heap->root_count; i++)
        if (heap->roots[i].is_conservative)
            bits_set(marks, heap->roots[i].object_id);
    return marks;
}

static void keep_held(const struct heap *heap, const uint64_t *stack_words,
                      const uint64_t *finalizing, struct survivors *survivors)
{
    size_t kept = 0;
    for (size_t i = 0; i < survivors->count; i++) {
        const struct live_sample sample = survivors->samples[i];
        bool is_conservative = heap_is_only_conservative(heap, sample.object_id);
        if (!heap_is_alive(heap, sample.object_id))
            continue;
        if (is_conservative && bits_get(stack_words, sample.object_id)) {
            survivors->stack_word_bytes += sample.bytes;
        } else if (bits_get(finalizing, sample.object_id)) {
            survivors->finalizing_bytes += sample.bytes;
        } else {
            survivors->conservative_bytes += is_conservative ? sample.bytes : 0;
            survivors->samples[kept++] = sample;
        }
    }
    survivors->count = kept;
}

bool survivors_load(const struct heap *heap, struct survivors *survivors, struct error *error)
{
    *survivors = (struct survivors){0};
    if (!snapshot_live_samples(heap->store, heap->snapshot.snapshot_id, &survivors->samples,
                               &survivors->count, error))
        return false;
    uint64_t *stack_words = mark_stack_words(heap);
    uint64_t *finalizing = heap_charged_to(heap, ROOT_FINALIZER_QUEUE);
    bool has_memory = stack_words && finalizing;
    if (has_memory)
        keep_held(heap, stack_words, finalizing, survivors);
    free(stack_words);
    free(finalizing);
    return has_memory || error_no_memory(error);
}

static int compare_with_sample(const void *object_id, const void *sample)
{
    int64_t wanted = *(const int64_t *)object_id;
    int64_t found = ((const struct live_sample *)sample)->object_id;
    return (wanted > found) - (wanted < found);
}

bool survivors_include(const struct survivors *survivors, int64_t object_id)
{
    return survivors->count && bsearch(&object_id, survivors->samples, survivors->count,
                                       sizeof *survivors->samples, compare_with_sample);
}

bool survivors_latest_snapshot(struct store *store, int64_t recording_id, int64_t *snapshot_id,
                               struct error *error)
{
    return store_number(store,
                        "SELECT max(snapshot_id) FROM snapshots"
                        " WHERE is_full AND live_sample_count NOT NULL AND ?1 IN (0, recording_id)",
                        VALUES(sql_integer(recording_id)), snapshot_id, error);
}
