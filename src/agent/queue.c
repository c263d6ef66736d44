/* A record is a 64-bit size, which is 0 until the record is complete, and a frame padded to 8
 * bytes. The consumer zeroes what it takes, so a size is never left over from an earlier lap. */
#include "agent/queue.h"

#include <string.h>

#include "agent/system.h"

bool queue_open(struct queue *queue)
{
    *queue = (struct queue){.memory = agent_map(QUEUE_CAPACITY)};
    return queue->memory != NULL;
}

void queue_close(struct queue *queue)
{
    agent_unmap(queue->memory, QUEUE_CAPACITY);
    queue->memory = NULL;
}

static uint64_t record_size(uint64_t frame_size)
{
    return sizeof(uint64_t) + ((frame_size + 7) & ~UINT64_C(7));
}

static uint64_t *size_word(const struct queue *queue, uint64_t position)
{
    return (uint64_t *)(queue->memory + position % QUEUE_CAPACITY);
}

static size_t size_before_wrap(size_t offset, size_t size)
{
    return size < QUEUE_CAPACITY - offset ? size : QUEUE_CAPACITY - offset;
}

bool queue_post(struct queue *queue, struct message *message)
{
    size_t size = message_finish(message);
    if (!size)
        return false;
    uint64_t position = atomic_load(&queue->reserved);
    do {
        if (position + record_size(size) > atomic_load(&queue->consumed) + QUEUE_CAPACITY)
            return false;
    } while (
        !atomic_compare_exchange_weak(&queue->reserved, &position, position + record_size(size)));

    size_t offset = (position + sizeof(uint64_t)) % QUEUE_CAPACITY;
    size_t first = size_before_wrap(offset, size);
    memcpy(queue->memory + offset, message->start, first);
    memcpy(queue->memory, message->start + first, size - first);
    __atomic_store_n(size_word(queue, position), size, __ATOMIC_RELEASE);
    return true;
}

size_t queue_take(struct queue *queue, uint8_t *frames, size_t capacity)
{
    size_t taken = 0;
    for (uint64_t position = atomic_load(&queue->consumed);;) {
        size_t size = __atomic_load_n(size_word(queue, position), __ATOMIC_ACQUIRE);
        if (!size || size > capacity - taken)
            return taken;
        size_t offset = (position + sizeof(uint64_t)) % QUEUE_CAPACITY;
        size_t first = size_before_wrap(offset, size);
        memcpy(frames + taken, queue->memory + offset, first);
        memcpy(frames + taken + first, queue->memory, size - first);
        memset(queue->memory + offset, 0, first);
        memset(queue->memory, 0, size - first);
        *size_word(queue, position) = 0;
        taken += size;
        position += record_size(size);
        atomic_store(&queue->consumed, position);
    }
}
