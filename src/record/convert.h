/* Turns the parts of a full snapshot into the store's objects, references and roots.
 *
 * The stream is read twice. The first pass is record/object_runs.h. The second merges its runs of
 * rising addresses, so objects are never sorted or held in memory. */
#ifndef HEAPDB_RECORD_CONVERT_H
#define HEAPDB_RECORD_CONVERT_H

#include "record/heap_parts.h"
#include "record/object_values.h"
#include "store/snapshot_writer.h"

struct conversion {
    struct heap_parts *parts; /* used up */
    /* By class number: the file's id, or 0; and the figures of its objects, which are added to. */
    const uint32_t *class_ids;
    struct class_stat *stats;
    size_t class_limit;
    struct value_layouts *value_layouts; /* NULL unless the objects come with values */
    bool stops_on_signal;
    uint64_t dropped_count; /* references to where no object starts */
};

bool convert_heap(struct conversion *conversion, struct snapshot_writer *writer,
                  struct error *error);

#endif
