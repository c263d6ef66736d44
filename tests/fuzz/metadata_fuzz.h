/* Reading any bytes as a module, for libFuzzer and for the unit tests. */
#ifndef HEAPDB_TESTS_METADATA_FUZZ_H
#define HEAPDB_TESTS_METADATA_FUZZ_H

#include "clr/memory.h"

/* A process that has only these bytes, at BUFFER_ADDRESS. */
struct buffer_memory {
    struct clr clr;
    const uint8_t *bytes;
    size_t size;
};
enum { BUFFER_ADDRESS = 0x400000 };

struct buffer_memory buffer_memory_of(const uint8_t *bytes, size_t size);

/* Takes the bytes for an image, for bare metadata and for a signature, and asks for all that they
 * hold. False if an answer lies outside them, or a name is not UTF-8. */
bool metadata_fuzz_one(const uint8_t *bytes, size_t size);

#endif
