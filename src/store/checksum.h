/* Checksums of rows. Those of a set of rows are added up, so that order does not matter. */
#ifndef HEAPDB_STORE_CHECKSUM_H
#define HEAPDB_STORE_CHECKSUM_H

#include <stdint.h>
#include <string.h>
#include <xxhash.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "checksums and packed columns are read and written as little-endian memory"
#endif

#define CHECKSUM_OF(seed, ...)                                                                     \
    ((uint32_t)XXH3_64bits_withSeed((const int64_t[]){__VA_ARGS__},                                \
                                    sizeof((const int64_t[]){__VA_ARGS__}), seed))

/* NULL counts as empty text with the seed inverted. */
static inline uint32_t checksum_text(uint32_t seed, const char *text)
{
    return (uint32_t)(text ? XXH3_64bits_withSeed(text, strlen(text), seed)
                           : XXH3_64bits_withSeed("", 0, ~seed));
}

#endif
