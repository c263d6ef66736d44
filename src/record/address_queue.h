/* Hands back, lowest address first, what arrived in any order: a binary heap in scratch room. */
#ifndef HEAPDB_RECORD_ADDRESS_QUEUE_H
#define HEAPDB_RECORD_ADDRESS_QUEUE_H

#include <stdint.h>

#include "record/scratch.h"
#include "wire/calls.h"

struct queued {
    uint64_t address;
    union {
        struct {
            uint64_t position; /* of its first object, in the stream */
            uint32_t count;
            uint8_t generation, space;
        } run; /* objects that follow each other in the stream, at rising addresses */
        struct {
            uint32_t name; /* its number among the names of roots */
            uint8_t kind;
            bool is_conservative;
        } root;
        uint64_t dependent; /* the address of the value that this key keeps */
        struct {
            struct call_note note;
            uint16_t repeats,
                stride; /* more objects with it, and the slots from each to the next */
        } call;
    };
};

/* Zero-initialise all but `scratch`. */
struct address_queue {
    struct scratch *scratch;
    struct scratch_block block;
    size_t count;
};

bool address_queue_push(struct address_queue *queue, const struct queued *item,
                        struct error *error);
/* The queue is not empty. */
struct queued address_queue_pop(struct address_queue *queue);
/* The same as a pop and a push, but quick if the item stays the lowest. */
void address_queue_replace_lowest(struct address_queue *queue, struct queued item);
void address_queue_free(struct address_queue *queue);

/* The queue is not empty. */
static inline struct queued address_queue_peek(const struct address_queue *queue)
{
    return *(const struct queued *)queue->block.data;
}

/* UINT64_MAX when the queue is empty. */
static inline uint64_t address_queue_lowest(const struct address_queue *queue)
{
    return queue->count ? ((const struct queued *)queue->block.data)->address : UINT64_MAX;
}

#endif
