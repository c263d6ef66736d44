/* The parts of a full snapshot as they arrive from an agent. */
#ifndef HEAPDB_RECORD_HEAP_PARTS_H
#define HEAPDB_RECORD_HEAP_PARTS_H

#include "base/map.h"
#include "record/address_queue.h"
#include "record/call_parts.h"
#include "record/live_parts.h"
#include "record/object_stream.h"
#include "wire/decoder.h"

struct heap_parts {
    struct scratch scratch;
    struct object_stream objects; /* stays in the spool until the snapshot is complete */
    struct frame *helper_frames;  /* which then join `objects` */
    size_t helper_frame_count, helper_frame_capacity;
    struct address_queue roots, dependents;
    struct map root_names;
    struct call_parts calls;
    struct live_parts live;
    uint64_t *loaders; /* by class number: the address that each instance keeps, or 0 */
    size_t loader_capacity;
};

/* The parts point into themselves, and so stay where they are. */
void heap_parts_init(struct heap_parts *parts, struct spool *spool, struct scratch scratch);
/* Leaves them ready for the next snapshot, and holding nothing to free. */
void heap_parts_clear(struct heap_parts *parts);

/* For WIRE_HELPER_OBJECTS up to WIRE_LAST_HELPER_OBJECTS. */
bool heap_parts_add_helper_frame(struct heap_parts *parts, const struct frame *frame,
                                 struct error *error);
/* Once all frames have come, and before `objects` is read. */
bool heap_parts_join_streams(struct heap_parts *parts, struct error *error);

/* The payloads of WIRE_ROOTS, WIRE_ROOT_BATCHES and WIRE_LINKS. */
bool heap_parts_add_roots(struct heap_parts *parts, struct decoder *decoder, struct error *error);
bool heap_parts_add_batches(struct heap_parts *parts, struct decoder *decoder, struct error *error);
bool heap_parts_add_links(struct heap_parts *parts, struct decoder *decoder, struct error *error);

#endif
