/* The lists of `heapdb memory`: one snapshot's figures, each beside that of an earlier one. */
#ifndef HEAPDB_REPORT_MEMORY_LINES_H
#define HEAPDB_REPORT_MEMORY_LINES_H

#include "store/process_memory.h"

enum memory_listing {
    LISTING_PARTS,
    LISTING_CONTAINER,
    LISTING_COUNTS,
    LISTING_IMAGES,
    LISTING_SIZES,
    LISTING_OWNERS,
    LISTING_COUNT
};

enum memory_moment { MOMENT_BEFORE, MOMENT_NOW, MOMENT_COUNT };

struct memory_state {
    struct store *store; /* NULL for a `MOMENT_BEFORE` that there is not; the rest is then blank */
    struct snapshot snapshot;
    struct process_memory memory;
};

struct memory_line {
    char *name;          /* or NULL, for a size */
    const char *meaning; /* or NULL */
    bool is_detail;      /* a share of the nearest line above that is none */
    int64_t size, unowned_count;
    int64_t counts[MOMENT_COUNT], bytes[MOMENT_COUNT];
};

struct memory_lines {
    struct memory_line *items;
    size_t count, capacity;
};

/* In the order to show them. Free the lines, also on failure. */
bool memory_lines_make(const struct memory_state states[MOMENT_COUNT], enum memory_listing listing,
                       struct memory_lines *lines, struct error *error);
void memory_lines_free(struct memory_lines *lines);

/* Whether a series shows this part. It tells malloc's used from its free only if `is_split`. */
bool memory_part_is_shown(enum memory_part part, bool is_split);
const char *memory_part_meaning(enum memory_part part);

#endif
