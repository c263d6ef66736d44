#include "analysis/holders/columns.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"

struct loader {
    const struct heap *heap;
    struct columns *columns;
    const bool *wants_slots;
    uint32_t ref_count; /* so far */
    /* The block that is being filled. An object with no references leaves an older, lower end. */
    uint32_t block, block_start, ends[OBJECTS_PER_BLOCK];
    struct error *error;
};

static bool outliers_add(struct outliers *outliers, uint32_t index, int64_t value,
                         struct error *error)
{
    if (!array_reserve(&outliers->items, &outliers->capacity, outliers->count + 1, error))
        return false;
    outliers->items[outliers->count++] = (struct outlier){index, value};
    return true;
}

int64_t outliers_find(const struct outliers *outliers, uint32_t index)
{
    size_t at = array_count_below(outliers->items, outliers->count, index, index);
    return at < outliers->count && outliers->items[at].index == index ? outliers->items[at].value
                                                                      : 0;
}

static bool add_objects(struct loader *loader, const struct object_chunk *chunk)
{
    struct columns *columns = loader->columns;
    const uint32_t class_bits = columns->class_bits, most = UINT32_MAX >> class_bits;
    uint32_t *packed = &columns->objects[chunk->first_id];
    for (uint32_t i = 0, count = chunk->count, first = chunk->first_id; i < count; i++) {
        const struct object *object = &chunk->objects[i];
        uint32_t size = object->size <= most ? (uint32_t)object->size : 0;
        packed[i] = object->class_id | size << class_bits;
        if (object->size > most &&
            !outliers_add(&columns->sizes, first + i, (int64_t)object->size, loader->error))
            return false;
        if (object->generation < 2) {
            bits_set(columns->young, first + i);
            columns->has_generation_1 |= object->generation == 1;
        }
        if (object->space == SPACE_FROZEN)
            bits_set(columns->frozen, first + i);
    }
    return true;
}

/* `end` is the number of references of this block and all before it. */
static bool close_block(struct loader *loader, uint32_t end)
{
    struct columns *columns = loader->columns;
    struct ref_block *block = &columns->blocks[loader->block++];
    uint32_t start = loader->block_start, at = start;
    loader->block_start = end;
    block->base = start;
    if (end == start)
        return true;
    if (end - start <= UINT8_MAX) {
        for (size_t i = 0; i < OBJECTS_PER_BLOCK; i++) {
            at = loader->ends[i] > at ? loader->ends[i] : at;
            block->offsets[i + 1] = (uint8_t)(at - start);
        }
        return true;
    }
    if (!array_reserve(&columns->wide, &columns->wide_capacity, columns->wide_count + 1,
                       loader->error))
        return false;
    block->offsets[0] = 1;
    block->base = (uint32_t)columns->wide_count++;
    uint32_t *starts = columns->wide[block->base].starts;
    starts[0] = start;
    for (size_t i = 0; i < OBJECTS_PER_BLOCK; i++)
        starts[i + 1] = loader->ends[i] > starts[i] ? loader->ends[i] : starts[i];
    return true;
}

static bool add_targets(struct loader *loader, const struct ref_chunk *chunk)
{
    const struct ref *refs = chunk->refs;
    uint32_t *targets = loader->columns->targets, first_id = loader->block * OBJECTS_PER_BLOCK;
    for (uint32_t at = loader->ref_count, end = at + chunk->count; at < end; at++, refs++) {
        for (; refs->from_id - first_id >= OBJECTS_PER_BLOCK; first_id += OBJECTS_PER_BLOCK)
            if (!close_block(loader, at))
                return false;
        loader->ends[refs->from_id - first_id] = at + 1;
        targets[at] = refs->to_id;
    }
    return true;
}

static bool add_slots(struct loader *loader, const struct ref_chunk *chunk)
{
    struct columns *columns = loader->columns;
    const uint32_t *objects = columns->objects, class_mask = columns->class_mask;
    const struct element_slots *elements = loader->heap->elements;
    const bool *wants_slots = loader->wants_slots;
    const struct ref *refs = chunk->refs;
    uint8_t *codes = columns->slot_codes;
    for (uint32_t at = loader->ref_count, end = at + chunk->count; at < end; at++, refs++) {
        uint32_t class_id = objects[refs->from_id] & class_mask;
        if (!wants_slots[class_id])
            continue;
        struct element_slots element = elements[class_id];
        int32_t slot = graph_narrow_slot(refs->slot);
        if (element.stride && slot > 0 && slot >= element.first)
            slot = element.first + (slot - element.first) % element.stride;
        bool fits = slot >= SLOT_LOADER && slot < SLOT_CODE_OF_OUTLIER + SLOT_LOADER;
        codes[at] = fits ? (uint8_t)(slot - SLOT_LOADER) : SLOT_CODE_OF_OUTLIER;
        if (!fits && !outliers_add(&columns->slots, at, slot, loader->error))
            return false;
    }
    return true;
}

static bool read_objects(struct loader *loader)
{
    for (size_t index = 0;; index++) {
        struct object_chunk chunk;
        if (!object_reader_objects(loader->heap->reader, index, &chunk, loader->error))
            return false;
        if (chunk.count == 0)
            return true;
        if (!add_objects(loader, &chunk))
            return false;
        console_progress("reading objects", chunk.first_id, loader->columns->object_count);
    }
}

/* The reader has checked that the chunks' rows add up to the snapshot's count. */
static bool read_refs(struct loader *loader)
{
    const struct columns *columns = loader->columns;
    for (size_t index = 0; loader->ref_count < columns->ref_count; index++) {
        struct ref_chunk chunk;
        if (!object_reader_refs(loader->heap->reader, index, &chunk, loader->error) ||
            !add_targets(loader, &chunk) || (loader->wants_slots && !add_slots(loader, &chunk)))
            return false;
        loader->ref_count += chunk.count;
        console_progress("reading references", loader->ref_count, columns->ref_count);
    }
    while (loader->block <= columns->object_count / OBJECTS_PER_BLOCK)
        if (!close_block(loader, loader->ref_count))
            return false;
    return true;
}

uint64_t columns_size(const struct snapshot *snapshot)
{
    uint64_t objects = (uint64_t)snapshot->stored_object_count;
    return objects * sizeof(uint32_t) + objects / OBJECTS_PER_BLOCK * sizeof(struct ref_block) +
           (uint64_t)snapshot->ref_count * (sizeof(uint32_t) + sizeof(uint8_t));
}

bool columns_read(const struct heap *heap, const bool *wants_slots, struct columns *columns,
                  struct error *error)
{
    *columns = (struct columns){.object_count = heap->object_count};
    if (!graph_can_hold(&heap->snapshot, error))
        return false;
    uint32_t count = heap->object_count;
    columns->ref_count = (uint32_t)heap->snapshot.ref_count;
    while (class_catalog_limit(heap->catalog) >> columns->class_bits)
        columns->class_bits++;
    columns->class_mask = (UINT32_C(1) << columns->class_bits) - 1;
    /* In whole words of bits, for `columns_select`. */
    columns->objects = memory_large(bits_size(count) * 8, sizeof *columns->objects);
    columns->young = object_set_new(count);
    columns->frozen = object_set_new(count);
    columns->blocks = memory_large(count / OBJECTS_PER_BLOCK + 1, sizeof *columns->blocks);
    columns->targets = memory_large(columns->ref_count, sizeof *columns->targets);
    columns->slot_codes = memory_large(wants_slots ? columns->ref_count : 0, sizeof(uint8_t));
    if (!columns->objects || !columns->young || !columns->frozen || !columns->blocks ||
        !columns->targets || !columns->slot_codes)
        return error_no_memory(error);
    struct loader loader = {
        .heap = heap, .columns = columns, .wants_slots = wants_slots, .error = error};
    bool ok = read_objects(&loader) && read_refs(&loader);
    console_progress_end();
    return ok;
}

void columns_free_refs(struct columns *columns)
{
    memory_large_free(columns->blocks);
    memory_large_free(columns->targets);
    memory_large_free(columns->slot_codes);
    columns->blocks = NULL;
    columns->targets = NULL;
    columns->slot_codes = NULL;
}

void columns_free(struct columns *columns)
{
    columns_free_refs(columns);
    memory_large_free(columns->objects);
    memory_large_free(columns->young);
    memory_large_free(columns->frozen);
    free(columns->wide);
    free(columns->sizes.items);
    free(columns->slots.items);
    *columns = (struct columns){0};
}

void columns_set_refs_aside(struct columns *columns)
{
    columns->blocks = memory_set_aside(columns->blocks);
    columns->targets = memory_set_aside(columns->targets);
    columns->slot_codes = memory_set_aside(columns->slot_codes);
}

void columns_set_aside(struct columns *columns)
{
    columns_set_refs_aside(columns);
    columns->objects = memory_set_aside(columns->objects);
}

/* The lowest bit of each byte, the first byte's lowest. */
static uint64_t gather_bits(uint64_t bytes)
{
    return (bytes & UINT64_C(0x0101010101010101)) * UINT64_C(0x0102040810204080) >> 56;
}

void columns_select(const struct columns *columns, const uint8_t *flags, uint64_t *const *sets,
                    size_t set_count)
{
    const uint32_t *objects = columns->objects, class_mask = columns->class_mask;
    for (size_t word = 0; word <= columns->object_count / 64; word++, objects += 64) {
        uint8_t bytes[64], any = 0;
        for (size_t i = 0; i < sizeof bytes; i++)
            any |= bytes[i] = flags[objects[i] & class_mask];
        for (size_t set = 0; set < set_count; set++) {
            if (!(any >> set & 1))
                continue;
            uint64_t eights[8], bits = 0;
            memcpy(eights, bytes, sizeof eights);
            for (size_t i = 0; i < COUNT_OF(eights); i++)
                bits |= gather_bits(le64toh(eights[i]) >> set) << 8 * i;
            sets[set][word] = bits;
        }
    }
}

static inline void add_alike(const struct columns *columns, uint32_t id, uint32_t count,
                             struct class_sum *sums)
{
    struct class_sum *sum = &sums[columns_class_id(columns, id)];
    if (!sum->count)
        sum->first_id = id;
    sum->count += count;
    sum->bytes += count * columns_size_of(columns, id);
}

/* Whether 64 objects have one class and one size. */
static bool are_alike(const struct columns *columns, const uint32_t *objects)
{
    return objects[0] >> columns->class_bits && objects[0] == objects[1] &&
           memcmp(objects, objects + 1, 63 * sizeof *objects) == 0;
}

void columns_sum(const struct columns *columns, const uint64_t *set, const uint64_t *within,
                 struct class_sum *sums)
{
    const struct columns copy = *columns; /* which the sums cannot alias */
    for (uint32_t word = 0; word <= copy.object_count / 64; word++) {
        uint64_t left = set[word] & within[word];
        if (left == UINT64_MAX && are_alike(&copy, &copy.objects[(size_t)word * 64])) {
            add_alike(&copy, word * 64, 64, sums);
            continue;
        }
        for (; left; left &= left - 1)
            add_alike(&copy, word * 64 + (uint32_t)__builtin_ctzll(left), 1, sums);
    }
}
