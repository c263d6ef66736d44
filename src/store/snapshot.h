/* Reading snapshots: their summaries, per-class figures and roots. Objects: store/objects.h. */
#ifndef HEAPDB_STORE_SNAPSHOT_H
#define HEAPDB_STORE_SNAPSHOT_H

#include <stddef.h>

#include "store/store.h"
#include "wire/heap.h"

enum { SNAPSHOT_LABEL_CAPACITY = 128 };

/* A row of `snapshots`. Empty text and UNMEASURED are NULL there. */
struct snapshot {
    int64_t snapshot_id, recording_id;
    uint8_t uuid[16];
    char label[SNAPSHOT_LABEL_CAPACITY];
    /* "collect", "interval", "signal", "gc", "memory", "program", "exit" or "import" */
    char trigger[16];
    /* "suspend", "fork", "forced-gc", "nursery-gc", "own-gc", "ptrace", "dump" or "import" */
    char method[16];
    char note[512]; /* why a figure is missing */
    int64_t time_ns;
    bool is_full, after_full_gc, has_all_roots, has_strings, has_values;
    bool has_parts;        /* of its resident memory; see store/process_memory.h */
    bool has_freed;        /* freed figures were measured, so an absent one is 0 */
    bool is_background_gc; /* the collection that it describes ran in the background */
    bool is_estimate;      /* per-class figures are scaled up from a sample of the objects */
    int64_t gc_generation, gc_number, pause_ns;
    int64_t object_count, total_bytes; /* UNMEASURED when there are no exact live figures */
    int64_t freed_count, freed_bytes;
    int64_t stored_object_count, ref_count; /* of a full snapshot */
    int64_t live_sample_count;              /* UNMEASURED when objects were not followed */
    int64_t free_bytes, gc_resident_bytes, working_set_bytes;
    int64_t gc_limit_bytes, memory_limit_bytes; /* also UNMEASURED when there is no such limit */
};

/* A note starts so when objects or roots are missing, which every reader is warned of. */
#define SNAPSHOT_INCOMPLETE "incomplete: "
/* It goes on so when the objects are all there. */
#define SNAPSHOT_LACKS_ROOTS "the roots lack "

/* Its figures are then too low by an unknown share, and must not be compared or judged. */
bool snapshot_lacks_objects(const struct snapshot *snapshot);

/* No flags, no text, and every figure UNMEASURED. */
struct snapshot snapshot_blank(void);

bool snapshot_get(struct store *store, int64_t snapshot_id, struct snapshot *snapshot,
                  struct error *error);
/* All of the file's snapshots by id. The caller frees the array. */
bool snapshot_list(struct store *store, struct snapshot **snapshots, size_t *count,
                   struct error *error);

/* Removes a snapshot with all that only it needs; the others keep their figures. Either takes time
 * in proportion to the recording's classes, so remove neighbours with one call of the second. */
bool snapshot_delete(struct store *store, int64_t snapshot_id, struct error *error);
bool snapshot_delete_range(struct store *store, int64_t recording_id, int64_t first_id,
                           int64_t last_id, struct error *error);

struct class_stat {
    uint32_t class_id;
    int64_t live_count, live_bytes;   /* UNMEASURED when the snapshot's `object_count` is */
    int64_t freed_count, freed_bytes; /* or UNMEASURED */
};

/* The classes with anything live or freed, by class id. The caller frees the array. */
bool snapshot_class_stats(struct store *store, int64_t snapshot_id, struct class_stat **stats,
                          size_t *count, struct error *error);

struct root {
    uint32_t object_id;
    enum root_kind kind;
    const char *name;     /* or NULL */
    bool is_conservative; /* a stack word that only looks like a reference, and may be stale */
};

/* What follows a conservative root's name wherever there is only text. */
#define CONSERVATIVE_MARK " (conservative)"

/* Ordered by kind. The array and its names are one block, which the caller frees. */
bool snapshot_roots(struct store *store, int64_t snapshot_id, struct root **roots, size_t *count,
                    struct error *error);

/* As SQL spells them: "thread static", "finalizer queue"; "small"; NULL for SPACE_UNKNOWN. */
const char *root_kind_name(enum root_kind kind);
const char *heap_space_name(enum heap_space space);

#endif
