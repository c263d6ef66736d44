/* The notes on tasks, async methods and delegates as they arrive from an agent. */
#ifndef HEAPDB_RECORD_CALL_PARTS_H
#define HEAPDB_RECORD_CALL_PARTS_H

#include "record/address_queue.h"
#include "store/calls.h"
#include "wire/decoder.h"

/* Zero-initialise all but the queue's `scratch`. */
struct call_parts {
    struct address_queue notes;
    struct method_names methods;
};

void call_parts_free(struct call_parts *parts);

/* The payloads of WIRE_CALL_NOTES and WIRE_CALL_METHODS. */
bool call_parts_add_notes(struct call_parts *parts, struct decoder *decoder, struct error *error);
bool call_parts_add_methods(struct call_parts *parts, struct decoder *decoder, struct error *error);

/* For each object, in address order: passes its note on, if it has one. */
bool call_parts_write(struct call_parts *parts, struct call_writer *writer, uint64_t address,
                      uint32_t object_id, struct error *error);

#endif
