/* Sizes, durations and counts, as people type and read them. Nothing here follows the locale. */
#ifndef HEAPDB_BASE_UNITS_H
#define HEAPDB_BASE_UNITS_H

#include <stdint.h>

#include "base/error.h"

/* k, M, G and KiB, MiB, GiB are powers of 1024; kB, MB and GB are powers of 1000.
 * All fail with a usage error that shows accepted forms. */
bool units_parse_size(const char *text, int64_t *bytes, struct error *error);  /* 500MB, 1.5g */
bool units_parse_duration(const char *text, int64_t *ns, struct error *error); /* 90s, 00:05:00 */
bool units_parse_count(const char *text, int64_t *count, struct error *error); /* 0 or more */
bool units_parse_address(const char *text, uint64_t *address, struct error *error); /* hex */

/* Returned by value, so `units_size(n).text` can stand in an argument list. */
struct units_text {
    char text[32];
};
struct units_text units_size(int64_t bytes);  /* 412 MiB */
struct units_text units_duration(int64_t ns); /* 3.2 ms */
struct units_text units_count(int64_t count); /* 1,200,000 */

#endif
