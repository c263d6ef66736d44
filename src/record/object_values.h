/* Picking the fields out of the words that an agent sends under TAKE_VALUES. Padding, references
 * and whatever else no layout names end here. */
#ifndef HEAPDB_RECORD_OBJECT_VALUES_H
#define HEAPDB_RECORD_OBJECT_VALUES_H

#include "record/object_stream.h"
#include "store/snapshot_writer.h"
#include "wire/decoder.h"

/* Of one connection. Zero-initialise. */
struct value_layouts {
    struct class_values {
        struct value_layout *layout; /* or NULL */
        uint32_t number;             /* in the snapshot that is being written, plus 1; or 0 */
    } * classes;                     /* by class number */
    size_t capacity;
    uint64_t *words, *cells; /* of one object or element */
};

/* The payload of WIRE_VALUE_LAYOUT. */
bool value_layouts_accept(struct value_layouts *layouts, struct decoder *decoder,
                          struct error *error);
void value_layouts_free(struct value_layouts *layouts);

/* Before a snapshot's first `object_values_store`. */
bool object_values_begin(struct value_layouts *layouts, struct error *error);
/* For the object that `stream` gave last. It may leave some of its words unread. */
bool object_values_store(struct value_layouts *layouts, struct object_stream *stream,
                         struct streamed_object *object, uint32_t object_id,
                         struct snapshot_writer *writer, struct error *error);

#endif
