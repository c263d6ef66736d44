/* A few keys of a dictionary or set, from a snapshot with values. */
#ifndef HEAPDB_ANALYSIS_TABLE_KEYS_H
#define HEAPDB_ANALYSIS_TABLE_KEYS_H

#include "analysis/path.h"

enum { SHOWN_KEYS = 3, KEY_CAPACITY = 256 };

struct table_keys {
    struct table_key_text {
        char text[KEY_CAPACITY]; /* from the target; a string's may hold NULs */
        uint32_t size;
        uint32_t string_length; /* of the whole string */
        bool is_string;
    } keys[SHOWN_KEYS];
    size_t count;
};

/* Of the table in which the trunk of a leak fans out: the last of its entries, which are mostly the
 * newest. None where there is no such table, or its keys are objects. */
bool table_keys_find(const struct heap *heap, const struct path *trunk, struct table_keys *keys,
                     struct error *error);

#endif
