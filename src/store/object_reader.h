/* What the files behind store/objects.h share: a snapshot's chunks, stored and decoded. */
#ifndef HEAPDB_STORE_OBJECT_READER_H
#define HEAPDB_STORE_OBJECT_READER_H

#include "store/read_ahead.h"

enum { KEPT_CHUNKS = 1024 };

struct decoded_chunk {
    size_t number; /* its index + 1, or 0 while it holds none */
    void *rows;    /* for strings and values, followed by what they point into */
    size_t capacity;
};

struct chunk_list {
    struct chunk_head *heads;
    size_t count, capacity;
    int64_t row_count;
    size_t next_index, step_count;          /* of the chunks that were asked for in a row */
    struct decoded_chunk passing;           /* of a scan */
    struct decoded_chunk kept[KEPT_CHUNKS]; /* of look-ups, by index modulo their number */
};

struct object_reader {
    struct store *store;
    int64_t snapshot_id;
    uint32_t object_count, max_class_id, heads_checksum;
    struct chunk_list lists[CHUNK_KIND_COUNT];
    struct decoded_chunk owners; /* the class ids of the objects whose references came last */
    struct read_ahead *ahead;    /* of one list at a time */
    const struct chunk_list *ahead_list;
    struct value_layout **layouts;
    size_t layout_count, layout_capacity;
    size_t layout_chunks_read;
    struct chunk_scratch scratch;
    uint8_t raw[MAX_RAW_SIZE];
};

static inline struct decoded_chunk *kept_chunk(struct object_reader *reader, enum chunk_kind kind,
                                               size_t index)
{
    return &reader->lists[kind].kept[index % KEPT_CHUNKS];
}

/* Says so in `error`. False. */
bool object_reader_damaged(const struct object_reader *reader, struct error *error);
/* Checks a chunk's stored data, and decompresses it. */
bool object_reader_inflate(struct object_reader *reader, const struct chunk_head *head,
                           uint8_t *raw, struct error *error);
/* The `fetch` of a `struct chunk_scan`. */
bool object_reader_fetch(void *reader, const struct chunk_head *head, struct chunk_bytes *stored);
/* It then holds no chunk. */
bool decoded_chunk_make_room(struct decoded_chunk *chunk, size_t size, struct error *error);

#endif
