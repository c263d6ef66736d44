/* Rows to bytes and back, before compression. The layout is in doc/internals/storage.md.
 *
 * The decoders take any bytes: they give rows that are in range, or false. */
#ifndef HEAPDB_STORE_CHUNK_H
#define HEAPDB_STORE_CHUNK_H

#include "store/column.h"
#include "store/objects.h"

enum chunk_kind {
    CHUNK_OBJECTS,
    CHUNK_REFS,
    CHUNK_STRINGS,
    CHUNK_VALUES,
    CHUNK_VALUE_LAYOUTS,
    CHUNK_KIND_COUNT
};

enum {
    OBJECTS_PER_CHUNK = 16384, /* in all chunks but the last */
    MAX_CHUNK_REFS = 32768,
    MAX_CHUNK_STRINGS = 4096,
    MAX_CHUNK_TEXT = 256 << 10,
    MAX_CHUNK_RUNS = 8192,
    MAX_CHUNK_CELLS = 32768,
    MAX_RAW_SIZE = 2 << 20,
    CLASS_GUESSES = 4096,
    SLOT_GUESSES = 16384,
    TARGET_STREAMS = 1024,
};

/* A row of `chunks`, less its data. */
struct chunk_head {
    int64_t chunk_id;
    uint32_t first_id, last_id; /* the objects that its first and last rows belong to */
    uint32_t row_count, raw_size;
    uint64_t first_address; /* of a chunk of objects; else 0 */
    uint64_t checksum;      /* of the compressed data */
};

uint32_t chunk_head_checksum(enum chunk_kind kind, size_t position, const struct chunk_head *head);
/* Whether a decoder may be given this head. References stay within one chunk of objects. */
bool chunk_head_is_valid(enum chunk_kind kind, const struct chunk_head *head,
                         uint32_t object_count);

/* What the last object of a class was like. */
struct class_guess {
    uint64_t size, gap_after;
    uint32_t next_class_id;
};

struct ref_ends {
    uint32_t from_id, to_id;
};

/* Working memory, too large for the stack. It needs no initialising. */
struct chunk_scratch {
    uint64_t columns[6][MAX_CHUNK_REFS];
    struct class_guess classes[CLASS_GUESSES];
    uint32_t ref_counts[CLASS_GUESSES];
    uint64_t slot_steps[SLOT_GUESSES];
    uint32_t stream_sizes[TARGET_STREAMS];
    struct ref_ends ends[1 + MAX_CHUNK_REFS]; /* stream by stream, after one of zeros */
    uint16_t ranks[MAX_CHUNK_REFS];           /* each reference's place in its stream */
    uint16_t streams[MAX_CHUNK_REFS], order[MAX_CHUNK_REFS];
};

/* The encoders write at most MAX_RAW_SIZE bytes, and return how many. */
size_t chunk_encode_objects(struct chunk_scratch *scratch, const struct chunk_head *head,
                            const struct object *objects, uint8_t *raw);
bool chunk_decode_objects(struct chunk_scratch *scratch, const struct chunk_head *head,
                          const uint8_t *raw, uint32_t max_class_id, struct object *objects);
/* Fills in only their class ids, unchecked, which is enough for `owners` below. */
bool chunk_decode_classes(struct chunk_scratch *scratch, const struct chunk_head *head,
                          const uint8_t *raw, struct object *objects);

/* `owners` are the objects from `head->first_id` to `head->last_id`. */
size_t chunk_encode_refs(struct chunk_scratch *scratch, const struct chunk_head *head,
                         const struct object *owners, const struct ref *refs, uint8_t *raw);
bool chunk_decode_refs(struct chunk_scratch *scratch, const struct chunk_head *head,
                       const struct object *owners, const uint8_t *raw, uint32_t object_count,
                       struct ref *refs);

size_t chunk_encode_strings(struct chunk_scratch *scratch, const struct chunk_head *head,
                            const struct string_value *strings, uint8_t *raw);
/* The texts point into `raw`. */
bool chunk_decode_strings(struct chunk_scratch *scratch, const struct chunk_head *head,
                          const uint8_t *raw, struct string_value *strings);

/* `cells` are those of all runs, one after the other. */
size_t chunk_encode_values(struct chunk_scratch *scratch, const struct chunk_head *head,
                           const struct value_run *runs, const uint64_t *cells, uint8_t *raw);
/* `cells` has room for MAX_CHUNK_CELLS. The caller checks the runs against their layouts. */
bool chunk_decode_values(struct chunk_scratch *scratch, const struct chunk_head *head,
                         const uint8_t *raw, struct value_run *runs, uint64_t *cells);

#endif
