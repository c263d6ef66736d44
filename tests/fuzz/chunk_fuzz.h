/* The fuzz target for chunks, which the seeded tests also drive. */
#ifndef HEAPDB_TESTS_CHUNK_FUZZ_H
#define HEAPDB_TESTS_CHUNK_FUZZ_H

#include "store/chunk.h"

/* Beside the kinds of chunk: the two kinds of row in `call_blocks`. */
enum { FUZZ_CALL_NOTES = CHUNK_KIND_COUNT, FUZZ_METHOD_NAMES, FUZZ_KIND_COUNT };

/* An input is this, and then a chunk's bytes. Its first object has id 1. */
struct chunk_fuzz_prefix {
    uint16_t kind, row_count, last_id, address_top;
};

/* Whether the decoder took the input. Aborts when what it gave is wrong. */
bool chunk_fuzz_accepts(const uint8_t *data, size_t size);
/* The objects that a chunk of references is taken to belong to. */
const struct object *chunk_fuzz_owners(void);

#endif
