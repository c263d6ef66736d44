/* Decodes on other threads the chunks of objects or references that a scan will ask for next.
 *
 * It reports no errors: where it gives up, the reader decodes that chunk itself, and meets them. */
#ifndef HEAPDB_STORE_READ_AHEAD_H
#define HEAPDB_STORE_READ_AHEAD_H

#include "store/chunk.h"

/* Memory from malloc. */
struct chunk_bytes {
    void *data;
    size_t size, capacity;
};

/* Makes it that size; the contents are lost. */
bool chunk_bytes_resize(struct chunk_bytes *bytes, size_t size);
/* Checks stored data against its head, and decompresses it. Takes NULL. */
bool chunk_inflate(const struct chunk_head *head, const void *data, size_t size, uint8_t *raw);

struct chunk_scan {
    enum chunk_kind kind;
    const struct chunk_head *heads, *object_heads;
    size_t first, count; /* the index to start at, and the number of `heads` */
    uint32_t object_count, max_class_id;
    /* Copies a chunk's stored data. Only the caller's thread calls it. */
    bool (*fetch)(void *context, const struct chunk_head *head, struct chunk_bytes *stored);
    void *context;
};

struct read_ahead;

/* NULL where there is no thread or memory for it. */
struct read_ahead *read_ahead_start(const struct chunk_scan *scan);
/* Exchanges `rows` for those of the next chunk, of which there is one. After false, stop. */
bool read_ahead_take(struct read_ahead *ahead, struct chunk_bytes *rows);
/* Takes NULL. */
void read_ahead_stop(struct read_ahead *ahead);

#endif
