/* A bounded queue of frames from the program's threads to a session's. Posting takes no lock,
 * allocates nothing and makes no system call, so it is safe at any time. */
#ifndef HEAPDB_AGENT_QUEUE_H
#define HEAPDB_AGENT_QUEUE_H

#include <stdatomic.h>

#include "agent/message.h"

enum { QUEUE_CAPACITY = 8 << 20 };

struct queue {
    uint8_t *memory;
    _Atomic uint64_t reserved; /* bytes ever handed to posters */
    _Atomic uint64_t consumed; /* bytes ever taken out */
};

bool queue_open(struct queue *queue);
void queue_close(struct queue *queue);

/* Finishes and copies the message. False when the queue is full, or the message overflowed. */
bool queue_post(struct queue *queue, struct message *message);

/* For the one consumer: moves whole frames, oldest first, and returns their total size. */
size_t queue_take(struct queue *queue, uint8_t *frames, size_t capacity);

#endif
