#include "analysis/heap_objects.h"

#include <stdlib.h>

#include "base/array.h"
#include "base/console.h"

enum { CLASS_IDS, SIZES, FROZEN, YOUNG, TOTALS, LARGE_SIZES, PART_COUNT };

struct totals {
    uint64_t reached_count, reached_bytes, conservative_count, conservative_bytes;
    uint64_t unreached_count, unreached_bytes, has_generation_1, class_limit;
};

/* A copy of the snapshot in another file may number its classes in another way. */
static struct label kind_of(const struct heap *heap)
{
    return label_of("objects-1-%08x", object_reader_checksum(heap->reader));
}

static void describe(const struct heap *heap, const struct totals *totals, struct cache_part *parts)
{
    size_t size = ((size_t)heap->object_count + 1) * sizeof(uint32_t);
    parts[CLASS_IDS] = (struct cache_part){heap->class_ids, size};
    parts[SIZES] = (struct cache_part){heap->packed_sizes, size};
    parts[FROZEN] = (struct cache_part){heap->frozen, bits_size(heap->object_count)};
    parts[YOUNG] = (struct cache_part){heap->young, bits_size(heap->object_count)};
    parts[TOTALS] = (struct cache_part){totals, sizeof *totals};
    parts[LARGE_SIZES] =
        (struct cache_part){heap->large_sizes, heap->large_count * sizeof *heap->large_sizes};
}

static void take_totals(struct heap *heap, const struct totals *totals)
{
    heap->reached_count = totals->reached_count;
    heap->reached_bytes = totals->reached_bytes;
    heap->conservative_count = totals->conservative_count;
    heap->conservative_bytes = totals->conservative_bytes;
    heap->unreached_count = totals->unreached_count;
    heap->unreached_bytes = totals->unreached_bytes;
    heap->has_generation_1 = totals->has_generation_1;
}

static void take_parts(struct heap *heap, struct cache_entry *entry, const struct cache_part *parts)
{
    heap->cached_objects = entry;
    heap->class_ids = (uint32_t *)parts[CLASS_IDS].data;
    heap->packed_sizes = (uint32_t *)parts[SIZES].data;
    heap->frozen = (uint64_t *)parts[FROZEN].data;
    heap->young = (uint64_t *)parts[YOUNG].data;
    heap->large_sizes = (uint64_t *)parts[LARGE_SIZES].data;
    heap->large_count = parts[LARGE_SIZES].size / sizeof *heap->large_sizes;
    take_totals(heap, parts[TOTALS].data);
}

void heap_objects_open_cached(struct heap *heap)
{
    struct cache_part expected[PART_COUNT], parts[PART_COUNT];
    describe(heap, NULL, expected);
    struct cache_entry *entry = cache_open(&heap->snapshot, kind_of(heap).text, parts, PART_COUNT);
    bool fits = entry;
    for (size_t i = 0; fits && i < LARGE_SIZES; i++)
        fits = parts[i].size == expected[i].size;
    if (fits && ((const struct totals *)parts[TOTALS].data)->class_limit <=
                    class_catalog_limit(heap->catalog))
        take_parts(heap, entry, parts);
    else
        cache_close(entry);
}

static void count_object(const struct heap *heap, uint32_t id, const struct object *object,
                         struct totals *totals)
{
    if (object->generation < 2)
        bits_set(heap->young, id);
    totals->has_generation_1 |= object->generation == 1;
    if (heap_is_reached(heap, id)) {
        totals->reached_count++;
        totals->reached_bytes += object->size;
        if (heap_is_only_conservative(heap, id)) {
            totals->conservative_count++;
            totals->conservative_bytes += object->size;
        }
    } else if (object->space == SPACE_FROZEN) {
        bits_set(heap->frozen, id);
    } else {
        totals->unreached_count++;
        totals->unreached_bytes += object->size;
    }
}

static bool add_large_size(struct heap *heap, uint32_t id, uint64_t size, size_t *capacity,
                           struct error *error)
{
    if (heap->large_count == FIRST_LARGE_SIZE)
        return error_no_memory(error);
    if (!array_reserve(&heap->large_sizes, capacity, heap->large_count + 1, error))
        return false;
    heap->packed_sizes[id] = FIRST_LARGE_SIZE + (uint32_t)heap->large_count;
    heap->large_sizes[heap->large_count++] = size;
    return true;
}

bool heap_objects_read(struct heap *heap, struct error *error)
{
    heap->class_ids = memory_large((size_t)heap->object_count + 1, sizeof *heap->class_ids);
    heap->packed_sizes = memory_large((size_t)heap->object_count + 1, sizeof *heap->packed_sizes);
    heap->frozen = bits_new(heap->object_count);
    heap->young = bits_new(heap->object_count);
    if (!heap->class_ids || !heap->packed_sizes || !heap->frozen || !heap->young)
        return error_no_memory(error);
    struct totals totals = {0};
    for (size_t index = 0, large_capacity = 0;; index++) {
        struct object_chunk chunk;
        if (!object_reader_objects(heap->reader, index, &chunk, error))
            return false;
        if (chunk.count == 0)
            break;
        for (uint32_t i = 0, id = chunk.first_id; i < chunk.count; i++, id++) {
            const struct object *object = &chunk.objects[i];
            heap->class_ids[id] = object->class_id;
            heap->packed_sizes[id] = (uint32_t)object->size;
            if (object->size >= FIRST_LARGE_SIZE &&
                !add_large_size(heap, id, object->size, &large_capacity, error))
                return false;
            count_object(heap, id, object, &totals);
        }
        console_progress("reading objects", chunk.first_id, heap->object_count);
    }
    take_totals(heap, &totals);
    return true;
}

void heap_objects_save(struct heap *heap)
{
    if (heap->cached_objects || heap->object_count < FEWEST_OBJECTS_TO_MAP)
        return;
    struct totals totals = {.reached_count = heap->reached_count,
                            .reached_bytes = heap->reached_bytes,
                            .conservative_count = heap->conservative_count,
                            .conservative_bytes = heap->conservative_bytes,
                            .unreached_count = heap->unreached_count,
                            .unreached_bytes = heap->unreached_bytes,
                            .has_generation_1 = heap->has_generation_1,
                            .class_limit = class_catalog_limit(heap->catalog)};
    struct cache_part parts[PART_COUNT];
    describe(heap, &totals, parts);
    struct cache_entry *entry =
        cache_save_and_map(heap->store, &heap->snapshot, kind_of(heap).text, parts, PART_COUNT);
    if (entry) {
        heap_objects_free(heap);
        take_parts(heap, entry, parts);
    }
}

void heap_objects_free(struct heap *heap)
{
    if (heap->cached_objects) {
        cache_close(heap->cached_objects);
        return;
    }
    memory_large_free(heap->class_ids);
    memory_large_free(heap->packed_sizes);
    free(heap->large_sizes);
    free(heap->frozen);
    free(heap->young);
}
