/* Encodes and compresses chunks, on other threads once there are many, and inserts them on the
 * caller's in the order that they were given. */
#ifndef HEAPDB_STORE_CHUNK_QUEUE_H
#define HEAPDB_STORE_CHUNK_QUEUE_H

#include "store/chunk.h"

/* The rows of one chunk. */
union chunk_rows {
    struct object objects[OBJECTS_PER_CHUNK];
    struct {
        struct ref refs[MAX_CHUNK_REFS];
        uint64_t targets[MAX_CHUNK_REFS]; /* their addresses, under an `id_finder` */
    };
    struct {
        struct string_value strings[MAX_CHUNK_STRINGS];
        char text[MAX_CHUNK_TEXT];
    };
    struct {
        struct value_run runs[MAX_CHUNK_RUNS];
        uint64_t cells[MAX_CHUNK_CELLS];
    };
    uint8_t layouts[2 * MAX_VALUE_LAYOUT_SIZE];
};

struct chunk_queue;
struct id_finder; /* of store/snapshot_writer.h */

/* `rows` gets a buffer to fill for each kind. They belong to the queue, and it keeps the array. */
bool chunk_queue_open(struct store *store, int64_t snapshot_id,
                      union chunk_rows *rows[CHUNK_KIND_COUNT], struct chunk_queue **queue,
                      struct error *error);
/* Takes NULL. */
void chunk_queue_close(struct chunk_queue *queue);

/* Takes that kind's buffer, and puts another in its place. Only layouts come with a `raw_size`.
 * References go before their owners, which are in the buffer of objects. */
bool chunk_queue_add(struct chunk_queue *queue, enum chunk_kind kind, const struct chunk_head *head,
                     struct error *error);
/* For the references that are added from now on; NULL if they have their ids. It returns when the
 * finder before is no longer in use. */
void chunk_queue_set_finder(struct chunk_queue *queue, const struct id_finder *finder);
/* The references that were left out of the inserted chunks, as the finder had no id for them. */
uint64_t chunk_queue_dropped_count(const struct chunk_queue *queue);
/* Inserts all that are left, and gives the checksum of all heads. */
bool chunk_queue_finish(struct chunk_queue *queue, uint32_t *checksum, struct error *error);

#endif
