/* The first pass over an object stream. It marks each object's address, which gives the ids, and
 * notes where runs of rising addresses begin. */
#ifndef HEAPDB_RECORD_OBJECT_RUNS_H
#define HEAPDB_RECORD_OBJECT_RUNS_H

#include "record/address_index.h"
#include "record/address_queue.h"
#include "record/object_stream.h"

enum { OBJECTS_PER_PROGRESS = 1 << 16 };

/* Zero-initialise all but the two `scratch`es. */
struct object_runs {
    struct address_index index;
    struct address_queue queue;
    uint32_t object_count;
};

bool object_runs_find(struct object_runs *runs, struct object_stream *stream, bool stops_on_signal,
                      struct error *error);
void object_runs_free(struct object_runs *runs);

#endif
