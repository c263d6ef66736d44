/* A full snapshot's notes on tasks, async methods and delegates (wire/calls.h). The layout is in
 * doc/internals/storage.md. */
#ifndef HEAPDB_STORE_CALLS_H
#define HEAPDB_STORE_CALLS_H

#include "store/call_block.h"
#include "store/snapshot.h"

/* Zero-initialise. It has no objects for an older or an imported snapshot. */
struct snapshot_calls {
    struct noted_object *objects; /* by id */
    size_t count, capacity;
    struct method_names methods;
    bool is_loaded;
};

/* Does nothing the second time. */
bool snapshot_calls_load(struct store *store, const struct snapshot *snapshot,
                         struct snapshot_calls *calls, struct error *error);
void snapshot_calls_free(struct snapshot_calls *calls);

/* It has no parts for an object that has none. */
struct call_note snapshot_calls_note(const struct snapshot_calls *calls, uint32_t object_id);
/* "Namespace.Class.Method", or NULL. */
const char *snapshot_calls_method(const struct snapshot_calls *calls, struct call_note note);

/* `snapshot_writer_calls` gives one. */
struct call_writer {
    struct store *store;
    int64_t snapshot_id, block_count;
    uint64_t checksum; /* of the block before */
    struct call_buffers *buffers;
};

/* In order of id. */
bool call_writer_add(struct call_writer *writer, struct noted_object object, struct error *error);
/* Before the snapshot is committed. */
bool call_writer_finish(struct call_writer *writer, const struct method_names *methods,
                        struct error *error);
void call_writer_free(struct call_writer *writer);

/* Writes all of them, and frees the writer. */
bool call_writer_copy(struct call_writer writer, const struct snapshot_calls *calls,
                      struct error *error);

#endif
