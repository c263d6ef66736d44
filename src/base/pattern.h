/* The GLOB of --class and its kin. */
#ifndef HEAPDB_BASE_PATTERN_H
#define HEAPDB_BASE_PATTERN_H

#include <stdbool.h>

/* `*` matches any text and `?` one character. Brackets are plain, as array names have them. */
bool pattern_matches(const char *pattern, const char *text);

#endif
