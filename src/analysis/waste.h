/* The usual ways in which a heap is larger than it need be. Garbage is left out of all of them. */
#ifndef HEAPDB_ANALYSIS_WASTE_H
#define HEAPDB_ANALYSIS_WASTE_H

#include "analysis/path.h"

enum waste_kind {
    WASTE_DUPLICATE_STRINGS,
    WASTE_SPARSE_ARRAYS,
    WASTE_EVENT_HANDLERS,
    WASTE_FINALIZER_BACKLOG,
    WASTE_LARGE_OBJECT_GAPS,
    WASTE_PINNING,
    WASTE_KIND_COUNT
};

struct waste {
    uint64_t bytes;
    uint64_t count;     /* of copies, arrays, subscribers, waiting or pinned objects, or gaps */
    char *subject;      /* the string's start, or a class */
    uint8_t generation; /* of pinned objects; otherwise GENERATION_UNKNOWN */
    struct path path;
};

struct waste_list {
    const char *unknown; /* why this snapshot cannot tell, with the cure; or NULL */
    uint64_t bytes;      /* also of the findings that are left out */
    struct waste *items; /* the largest first */
    size_t count, capacity;
};

struct waste_report {
    struct waste_list lists[WASTE_KIND_COUNT];
};

/* The `top` findings of each kind that come to `min_bytes`. Needs HEAP_OBJECTS. */
bool waste_find(const struct heap *heap, uint64_t min_bytes, size_t top,
                struct waste_report *report, struct error *error);
void waste_report_free(struct waste_report *report);

#endif
