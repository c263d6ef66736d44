/* Stores the text of a string from the object stream. */
#ifndef HEAPDB_RECORD_OBJECT_TEXT_H
#define HEAPDB_RECORD_OBJECT_TEXT_H

#include "record/object_stream.h"
#include "store/snapshot_writer.h"

/* The object is an OBJECT_TEXT, and the last that the writer was given. */
bool object_text_store(const struct streamed_object *object, struct snapshot_writer *writer,
                       struct error *error);

#endif
