#include "analysis/heap_objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"

enum { BYTES_PER_OBJECT = 7 };

struct large_sizes {
    struct large_size *items;
    size_t count, capacity;
};

static struct shelf_item describe(struct heap *heap)
{
    size_t limit = (size_t)heap->object_count + 1;
    struct object_sizes *sizes = &heap->sizes;
    struct shelf_item item = {
        .parts = {{&heap->class_ids, sizeof *heap->class_ids, limit, NULL},
                  {&sizes->small, sizeof *sizes->small, limit, NULL},
                  {&sizes->large, sizeof *sizes->large, sizes->large_count, &sizes->large_count},
                  {&heap->frozen, 1, bits_size(heap->object_count), NULL},
                  {&heap->young, 1, bits_size(heap->object_count), NULL},
                  {&heap->totals, sizeof *heap->totals, 1, NULL}}};
    /* A copy of the snapshot in another file may number its classes in another way. */
    snprintf(item.kind, sizeof item.kind, "objects-2-%08x", object_reader_checksum(heap->reader));
    return item;
}

static bool fetch(struct heap *heap)
{
    struct shelf_item item = describe(heap);
    if (!shelf_fetch(heap->shelf, &item, 1))
        return false;
    if (heap->totals->class_limit <= class_catalog_limit(heap->catalog))
        return true;
    shelf_return_last(heap->shelf);
    return false;
}

/* Each object starts out counted as reached by a precise root, as nearly all are. */
static void recount(const struct heap *heap, uint32_t id, const struct object *object)
{
    struct heap_totals *totals = heap->totals;
    if (heap_is_reached(heap, id)) {
        totals->conservative_count++;
        totals->conservative_bytes += object->size;
        return;
    }
    totals->reached_count--;
    totals->reached_bytes -= object->size;
    if (object->space == SPACE_FROZEN) {
        bits_set(heap->frozen, id);
    } else {
        totals->unreached_count++;
        totals->unreached_bytes += object->size;
    }
}

static bool take_chunk(const struct heap *heap, const struct object_chunk *chunk,
                       struct large_sizes *large, struct error *error)
{
    uint32_t *class_ids = heap->class_ids;
    uint16_t *small = heap->sizes.small;
    const uint64_t *precise = heap->paths.precise;
    const struct object *object = chunk->objects;
    uint64_t bytes = 0;
    for (uint32_t id = chunk->first_id, end = id + chunk->count; id < end; id++, object++) {
        class_ids[id] = object->class_id;
        small[id] = (uint16_t)object->size;
        bytes += object->size;
        if (object->size >= SIZE_IS_LARGE) {
            if (!array_reserve(&large->items, &large->capacity, large->count + 1, error))
                return false;
            large->items[large->count++] = (struct large_size){.size = object->size, .id = id};
            small[id] = SIZE_IS_LARGE;
        }
        if (object->generation < 2) {
            bits_set(heap->young, id);
            if (object->generation == 1)
                heap->totals->has_generation_1 = true;
        }
        if (!bits_get(precise, id))
            recount(heap, id, object);
    }
    heap->totals->reached_count += chunk->count;
    heap->totals->reached_bytes += bytes;
    return true;
}

static bool read_chunks(const struct heap *heap, struct large_sizes *large, struct error *error)
{
    for (size_t index = 0;; index++) {
        struct object_chunk chunk;
        if (!object_reader_objects(heap->reader, index, &chunk, error))
            return false;
        if (chunk.count == 0)
            return true;
        if (!take_chunk(heap, &chunk, large, error))
            return false;
        console_progress("reading objects", chunk.first_id, heap->object_count);
    }
}

static bool read_objects(struct heap *heap, struct error *error)
{
    size_t limit = (size_t)heap->object_count + 1;
    heap->class_ids = memory_large(limit, sizeof *heap->class_ids);
    heap->sizes.small = memory_large(limit, sizeof *heap->sizes.small);
    heap->frozen = memory_large(bits_size(heap->object_count), 1);
    heap->young = memory_large(bits_size(heap->object_count), 1);
    heap->totals = memory_large(1, sizeof *heap->totals);
    if (!heap->class_ids || !heap->sizes.small || !heap->frozen || !heap->young || !heap->totals)
        return error_no_memory(error);
    heap->totals->class_limit = class_catalog_limit(heap->catalog);
    struct large_sizes large = {0};
    bool ok = read_chunks(heap, &large, error) &&
              ((heap->sizes.large = memory_large(large.count, sizeof *large.items)) ||
               error_no_memory(error));
    if (ok && large.count > 0)
        memcpy(heap->sizes.large, large.items, large.count * sizeof *large.items);
    heap->sizes.large_count = large.count;
    free(large.items);
    return ok;
}

bool heap_objects_load(struct heap *heap, struct error *error)
{
    uint64_t count = heap->object_count, bytes = BYTES_PER_OBJECT * count;
    if (fetch(heap))
        return true;
    /* The scan has threads of its own. */
    shelf_settle(heap->shelf);
    if (!memory_plan(bytes, count, error) || !read_objects(heap, error))
        return false;
    if (count >= FEWEST_OBJECTS_OF_A_LARGE_HEAP) {
        shelf_make_room(heap->shelf, bytes);
        shelf_put(heap->shelf, describe(heap));
    }
    return true;
}

void heap_objects_free(struct heap *heap)
{
    memory_large_free(heap->class_ids);
    memory_large_free(heap->sizes.small);
    memory_large_free(heap->sizes.large);
    memory_large_free(heap->frozen);
    memory_large_free(heap->young);
    memory_large_free(heap->totals);
}
