/* Writing one snapshot, in bounded memory. It is in the file whole, or not at all. */
#ifndef HEAPDB_STORE_SNAPSHOT_WRITER_H
#define HEAPDB_STORE_SNAPSHOT_WRITER_H

#include "store/calls.h"
#include "store/live_samples.h"
#include "store/objects.h"
#include "store/process_memory.h"

struct snapshot_writer;

/* Intern the classes first, or an abandoned snapshot takes them along. */
bool snapshot_writer_begin(struct store *store, int64_t recording_id,
                           struct snapshot_writer **writer, struct error *error);

/* In address order; the first has id 1. */
bool snapshot_writer_add_object(struct snapshot_writer *writer, const struct object *object,
                                struct error *error);
/* A reference from, or the value of, the object added last. `string->object_id` is ignored. */
bool snapshot_writer_add_ref(struct snapshot_writer *writer, uint32_t to_id, int64_t slot,
                             struct error *error);
bool snapshot_writer_add_string(struct snapshot_writer *writer, const struct string_value *string,
                                struct error *error);

/* Gives the id of the object that starts at each address, or 0. Several threads call
 * it at once. */
struct id_finder {
    void (*find)(const void *context, const uint64_t *addresses, size_t count, uint32_t *ids);
    const void *context;
};

/* Where the next objects and references go, and how many of each fit there. */
struct row_room {
    struct object *objects;
    struct ref *refs;
    uint64_t *targets; /* one for each reference, under an `id_finder` */
    uint32_t object_count, ref_count;
};

enum room_need { NEEDS_NOTHING, NEEDS_OBJECT, NEEDS_REF };

/* The same as adding them one by one, but faster: the caller writes them in place, and vouches for
 * their order and ids. A count of the room may be 0, unless that is what the caller needs next.
 * The references are from these objects or the one before them. */
bool snapshot_writer_find_room(struct snapshot_writer *writer, enum room_need need,
                               struct row_room *room, struct error *error);
void snapshot_writer_add_in_place(struct snapshot_writer *writer, uint32_t object_count,
                                  uint32_t ref_count);

/* Between these two, all references are added in place, with an address in `targets` and no
 * `to_id`. Those to where no object starts are dropped. Call the first before any reference is
 * added, and after it the second even if something failed: `ok` says so, and is passed on. */
bool snapshot_writer_begin_finding(struct snapshot_writer *writer, const struct id_finder *finder,
                                   struct error *error);
bool snapshot_writer_end_finding(struct snapshot_writer *writer, bool ok, uint64_t *dropped_count,
                                 struct error *error);

/* Layouts are numbered from 0, in the order of these calls. */
bool snapshot_writer_add_value_layout(struct snapshot_writer *writer,
                                      const struct value_layout *layout, uint32_t *number,
                                      struct error *error);
/* In the order of objects and elements, before or after the object itself is added. */
bool snapshot_writer_add_values(struct snapshot_writer *writer, const struct value_run *run,
                                struct error *error);
/* At any time. A root that is given twice is stored once, as precise if either is. */
bool snapshot_writer_add_root(struct snapshot_writer *writer, const struct root *root,
                              struct error *error);
/* After the objects. Says that they were followed, even if `count` is 0. */
bool snapshot_writer_add_live_samples(struct snapshot_writer *writer,
                                      const struct live_sample *samples, size_t count,
                                      struct error *error);

/* At most once. Settles `memory`; the sum of its parts becomes the snapshot's working set. */
bool snapshot_writer_add_memory(struct snapshot_writer *writer, struct process_memory *memory,
                                struct error *error);

/* For the notes on its tasks and delegates. */
struct call_writer snapshot_writer_calls(const struct snapshot_writer *writer);

/* Stores `snapshot` after filling in its ids, UUID, totals and stored counts. `stats` come in any
 * order, and those of one class are added up; if a `live_count` is UNMEASURED, so are the live
 * totals and every other class's (class id 0 may say so when there is no class). Unchanged classes
 * take no room. Frees the writer, also on failure. */
bool snapshot_writer_commit(struct snapshot_writer *writer, struct snapshot *snapshot,
                            const struct class_stat *stats, size_t stat_count, struct error *error);
/* Takes NULL. */
void snapshot_writer_abandon(struct snapshot_writer *writer);

#endif
