/* A snapshot's objects and references, in about half the room that analysis/heap.h and graph.h
 * take. A series is read twice over, so nothing of this is cached. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_COLUMNS_H
#define HEAPDB_ANALYSIS_HOLDERS_COLUMNS_H

#include "analysis/heap.h"

/* A bit for each object; NULL without memory. Ended by `memory_large_free`. Unlike `bits_new` it
 * gets fresh pages each time, so a sparse set takes few. */
static inline uint64_t *object_set_new(uint32_t object_count)
{
    return memory_large(bits_size(object_count), 1);
}

enum { OBJECTS_PER_BLOCK = 27 }; /* so that a block takes half a cache line */

/* Where the references of a run of objects start, and where the last one's end. */
struct ref_block {
    uint32_t base;
    /* From `base`. If the first is not 0 they did not fit, and `base` is an index of `wide`. */
    uint8_t offsets[OBJECTS_PER_BLOCK + 1];
};

struct wide_block {
    uint32_t starts[OBJECTS_PER_BLOCK + 1];
};

/* Values that are too large for their column, by ascending index in it. */
struct outliers {
    struct outlier {
        uint32_t index;
        int64_t value;
    } * items;
    size_t count, capacity;
};

struct columns {
    uint32_t object_count, ref_count;

    uint32_t
        *objects; /* by id: the class id, and above `class_bits` the size, or 0 for an outlier */
    uint32_t class_bits, class_mask;
    struct outliers sizes;
    uint64_t *young, *frozen; /* a bit each: in generation 0 or 1; in a frozen segment */
    bool has_generation_1;

    struct ref_block *blocks;
    struct wide_block *wide;
    size_t wide_count, wide_capacity;
    uint32_t *targets;
    uint8_t *slot_codes; /* by reference; see `columns_slot` */
    struct outliers slots;
};

/* `wants_slots` says by class id whose references get slots; NULL for none. Free the columns also
 * after a failure. */
bool columns_read(const struct heap *heap, const bool *wants_slots, struct columns *columns,
                  struct error *error);
/* How many bytes that takes, with slots. */
uint64_t columns_size(const struct snapshot *snapshot);
/* These take columns that are zeroed or already freed. */
void columns_free(struct columns *columns);
void columns_free_refs(struct columns *columns);
/* See `memory_set_aside`. */
void columns_set_aside(struct columns *columns);
void columns_set_refs_aside(struct columns *columns);

/* Fills the empty `sets[i]` with the objects whose class has bit `i` in `flags`. No class has the
 * id 0, and its flags must be 0. */
void columns_select(const struct columns *columns, const uint8_t *flags, uint64_t *const *sets,
                    size_t set_count);

struct class_sum {
    uint64_t bytes;
    uint32_t count, first_id;
};

/* Adds up, by class id, the objects that are in both sets. `sums` starts zeroed. */
void columns_sum(const struct columns *columns, const uint64_t *set, const uint64_t *within,
                 struct class_sum *sums);

int64_t outliers_find(const struct outliers *outliers, uint32_t index);

static inline uint32_t columns_class_id(const struct columns *columns, uint32_t id)
{
    return columns->objects[id] & columns->class_mask;
}

static inline uint64_t columns_size_of(const struct columns *columns, uint32_t id)
{
    uint32_t size = columns->objects[id] >> columns->class_bits;
    return size ? size : (uint64_t)outliers_find(&columns->sizes, id);
}

/* Indexes of `targets`. */
struct ref_range {
    uint32_t at, end;
};

static inline struct ref_range columns_refs(const struct columns *columns, uint32_t id)
{
    const struct ref_block *block = &columns->blocks[id / OBJECTS_PER_BLOCK];
    uint32_t place = id % OBJECTS_PER_BLOCK;
    if (block->offsets[0]) {
        const uint32_t *starts = columns->wide[block->base].starts;
        return (struct ref_range){starts[place], starts[place + 1]};
    }
    return (struct ref_range){block->base + block->offsets[place],
                              block->base + block->offsets[place + 1]};
}

/* Prefetches for a search that will come to the references of `queue[at]` and of those after it, up
 * to `end`. Gives an object that it will soon come to and that has references, or 0. */
static inline __attribute__((always_inline)) uint32_t
columns_expect(const struct columns *columns, const uint32_t *queue, uint32_t at, uint32_t end)
{
    enum { FAR = 32, NEAR = 16 };
    if (end - at <= FAR)
        return 0;
    __builtin_prefetch(&columns->blocks[queue[at + FAR] / OBJECTS_PER_BLOCK]);
    struct ref_range refs = columns_refs(columns, queue[at + NEAR]);
    __builtin_prefetch(&columns->targets[refs.at < refs.end ? refs.at : 0]);
    return refs.at < refs.end ? queue[at + NEAR] : 0;
}

/* For a scan of the references: the target that is so far ahead, or 0. */
static inline uint32_t columns_later_target(const struct columns *columns, uint32_t ref,
                                            uint32_t distance)
{
    return columns->ref_count - ref > distance ? columns->targets[ref + distance] : 0;
}

enum { SLOT_CODE_OF_OUTLIER = UINT8_MAX };

/* The reference's slot; in an array, that of the same field in the first element. */
static inline int32_t columns_slot(const struct columns *columns, uint32_t ref)
{
    uint8_t code = columns->slot_codes[ref];
    return code == SLOT_CODE_OF_OUTLIER ? (int32_t)outliers_find(&columns->slots, ref)
                                        : code + SLOT_LOADER;
}

#endif
