/* A search tree over one snapshot: for each object its holder, and where the search came from. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_CHARGES_H
#define HEAPDB_ANALYSIS_HOLDERS_CHARGES_H

#include "analysis/holders/columns.h"

/* 48 bits: the holder, and below it the source. That is the parent's id, or past the last id one
 * for each root, or 0. */
struct __attribute__((packed, aligned(2))) charge {
    uint32_t low;
    uint16_t high;
};

struct charges {
    struct charge *by_object;
    uint32_t *order; /* each object after its parent */
    uint32_t count;  /* of those in `order` */
    uint32_t object_count, source_bits;
    /* A bit each. */
    uint64_t *is_charged; /* it is in `order` */
    uint64_t *is_tied;    /* a holder in another class was as near */
};

enum { CHARGES_PER_OBJECT = sizeof(struct charge) + sizeof(uint32_t), PREFETCH_DISTANCE = 16 };

/* An empty one. Free it also after a failure. */
bool charges_create(const struct heap *heap, struct charges *charges, struct error *error);
/* Refuses if so many holders cannot be told apart. */
bool charges_check(const struct charges *charges, uint32_t holder_count, struct error *error);
/* See `memory_set_aside`. */
void charges_set_aside(struct charges *charges);
/* Takes a zeroed one. */
void charges_free(struct charges *charges);

static inline uint64_t charges_source_of_root(const struct charges *charges, size_t root)
{
    return (uint64_t)charges->object_count + 1 + root;
}

static inline void charges_set(const struct charges *charges, uint32_t id, uint32_t holder,
                               uint64_t source)
{
    uint64_t bits = (uint64_t)holder << charges->source_bits | source;
    charges->by_object[id] = (struct charge){(uint32_t)bits, (uint16_t)(bits >> 32)};
}

static inline uint64_t charges_bits(const struct charges *charges, uint32_t id)
{
    return (uint64_t)charges->by_object[id].high << 32 | charges->by_object[id].low;
}

static inline uint64_t charges_source(const struct charges *charges, uint32_t id)
{
    return charges_bits(charges, id) & ((UINT64_C(1) << charges->source_bits) - 1);
}

/* Or 0. */
static inline uint32_t charges_holder(const struct charges *charges, uint32_t id)
{
    return (uint32_t)(charges_bits(charges, id) >> charges->source_bits);
}

/* 0 under a root. */
static inline uint32_t charges_parent(const struct charges *charges, uint32_t id)
{
    uint64_t source = charges_source(charges, id);
    return source <= charges->object_count ? (uint32_t)source : 0;
}

/* The index of the root that it lies right under, or VIA_NO_ROOT. */
static inline int32_t charges_root(const struct charges *charges, uint32_t id)
{
    uint64_t source = charges_source(charges, id);
    return source > charges->object_count ? (int32_t)(source - charges->object_count - 1)
                                          : VIA_NO_ROOT;
}

static inline bool charges_has(const struct charges *charges, uint32_t id)
{
    return bits_get(charges->is_charged, id);
}

static inline __attribute__((always_inline)) void charges_expect(const struct charges *charges,
                                                                 uint32_t id)
{
    __builtin_prefetch(&charges->by_object[id]);
}

#endif
