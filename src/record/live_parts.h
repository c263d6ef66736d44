/* The WIRE_LIVE_SAMPLES of a snapshot, from their arrival until they are stored. */
#ifndef HEAPDB_RECORD_LIVE_PARTS_H
#define HEAPDB_RECORD_LIVE_PARTS_H

#include "record/address_index.h"
#include "record/profile_sink.h"
#include "store/snapshot_writer.h"
#include "wire/decoder.h"

struct arrived_sample {
    uint64_t address;
    struct live_sample sample; /* with the agent's time, and no stack yet */
    size_t stack_at;           /* in `stacks` */
};

/* Zero-initialise. */
struct live_parts {
    struct arrived_sample *samples;
    size_t count, capacity;
    uint8_t *stacks; /* as they were on the wire */
    size_t stacks_size, stacks_capacity;
};

bool live_parts_add(struct live_parts *parts, struct decoder *decoder, struct error *error);
void live_parts_find_objects(struct live_parts *parts, struct address_index *index);
/* After the objects are found and written. `sink` has the code map, and was flushed. */
bool live_parts_write(struct live_parts *parts, struct profile_sink *sink,
                      struct snapshot_writer *writer, struct error *error);
void live_parts_free(struct live_parts *parts);

#endif
