/* Reading the objects and references of a full snapshot, a chunk at a time.
 *
 * Object ids count from 1 in address order. Everything handed out has passed its checksum and
 * bounds checks: ids and class ids are in range. */
#ifndef HEAPDB_STORE_OBJECTS_H
#define HEAPDB_STORE_OBJECTS_H

#include "store/snapshot.h"
#include "store/value_layout.h"

#define MAX_OBJECTS (UINT32_MAX - 16)
#define MAX_OBJECT_SIZE ((uint64_t)1 << 46)
enum { MAX_STRING_TEXT_SIZE = 64 << 10 };

struct object {
    uint64_t address; /* 0 when an imported file has none */
    uint64_t size;
    uint32_t class_id;
    uint8_t generation; /* or GENERATION_UNKNOWN */
    uint8_t space;      /* an `enum heap_space` */
};

struct object_chunk {
    uint32_t first_id, count;
    const struct object *objects;
};

struct ref {
    uint32_t from_id, to_id;
    int64_t slot; /* see wire/heap.h */
};

/* Ordered by `from_id`. The references of a large array span several chunks. */
struct ref_chunk {
    uint32_t count;
    const struct ref *refs;
};

struct string_value {
    uint32_t object_id;
    uint32_t length;  /* of the whole string, in UTF-16 code units */
    uint64_t hash;    /* of the whole string */
    const char *text; /* its start as UTF-8, which may hold NULs */
    uint32_t text_size;
};

/* Ordered by `object_id`. */
struct string_chunk {
    uint32_t count;
    const struct string_value *strings;
};

/* The values of an object, or of some elements of an array. */
struct value_run {
    uint32_t object_id;
    uint32_t layout, width;        /* its layout's number in the snapshot, and count of fields */
    uint32_t first, count, length; /* which elements, of how many; 0, 1 and 1 unless an array */
    const uint64_t *cells;         /* element by element, one for each field */
};

/* Ordered by `object_id`. The values of a large array span several chunks. */
struct value_chunk {
    uint32_t count;
    const struct value_run *runs;
    struct value_layout *const *layouts; /* all of the snapshot's; they last as the reader does */
    size_t layout_count;
};

/* Keeps a few decoded chunks. What it hands out holds until the next call for that kind. */
struct object_reader;

bool object_reader_open(struct store *store, const struct snapshot *snapshot,
                        struct object_reader **reader, struct error *error);
void object_reader_close(struct object_reader *reader);
/* Of all the snapshot's chunks. */
uint32_t object_reader_checksum(const struct object_reader *reader);

/* Ask for index 0, 1, 2, ... until a chunk comes back with `count` 0. */
bool object_reader_objects(struct object_reader *reader, size_t index, struct object_chunk *chunk,
                           struct error *error);
bool object_reader_refs(struct object_reader *reader, size_t index, struct ref_chunk *chunk,
                        struct error *error);
bool object_reader_strings(struct object_reader *reader, size_t index, struct string_chunk *chunk,
                           struct error *error);

bool object_reader_get(struct object_reader *reader, uint32_t object_id, struct object *object,
                       struct error *error);
/* The object that starts at or contains the address; `*object_id` is 0 when there is none. */
bool object_reader_find(struct object_reader *reader, uint64_t address, uint32_t *object_id,
                        struct error *error);
/* How many objects start at or below the address. */
bool object_reader_rank(struct object_reader *reader, uint64_t address, uint32_t *count,
                        struct error *error);
/* The first chunk that can hold references from, or the value of, this object. */
size_t object_reader_ref_chunk_of(const struct object_reader *reader, uint32_t from_id);
size_t object_reader_string_chunk_of(const struct object_reader *reader, uint32_t object_id);

/* For look-ups in no order: as `object_reader_refs` and `object_reader_strings`, but the chunk is
 * kept for later calls, as those of `object_reader_get` are, within about 500 MB for each kind. */
bool object_reader_kept_refs(struct object_reader *reader, size_t index, struct ref_chunk *chunk,
                             struct error *error);
bool object_reader_kept_strings(struct object_reader *reader, size_t index,
                                struct string_chunk *chunk, struct error *error);
/* `string->text` is NULL when the object has no stored text. Its chunk is kept. */
bool object_reader_string_of(struct object_reader *reader, uint32_t object_id,
                             struct string_value *string, struct error *error);

/* The same for values; store/value_cursor.h is the easier way to them. */
bool object_reader_values(struct object_reader *reader, size_t index, bool is_kept,
                          struct value_chunk *chunk, struct error *error);
size_t object_reader_value_chunk_of(const struct object_reader *reader, uint32_t object_id);

#endif
