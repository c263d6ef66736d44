/* Turns the messages of one connection into rows of the current recording. It knows no socket. */
#ifndef HEAPDB_RECORD_INTAKE_H
#define HEAPDB_RECORD_INTAKE_H

#include "record/gc_limit.h"
#include "record/heap_parts.h"
#include "record/object_values.h"
#include "record/output.h"
#include "record/profile_sink.h"
#include "store/process_memory.h"

/* What the recorder says about the snapshot that it asked for. */
struct snapshot_tags {
    const char *trigger;
    const char *label;  /* or NULL */
    const char *note;   /* or NULL */
    const char *method; /* NULL for the agent's own */
    bool stops_on_signal;
};

struct wanted_snapshot {
    uint32_t flags;
    char label[SNAPSHOT_LABEL_CAPACITY];
};

struct intake {
    struct output *output;
    struct spool *spool;
    pid_t pid;
    bool has_own_clock; /* the process is in another time namespace */
    bool is_second;     /* the recording has its metadata and checkpoints from another connection */
    struct memory_group group;
    struct gc_limit gc_limit;
    int64_t gc_used_bytes; /* from the latest WIRE_HEAP_LIMIT */
    /* The group's limit, and until when that stands: collections come too fast to read it for each.
     */
    int64_t memory_limit_bytes, memory_limit_due_ns;
    struct snapshot_tags tags; /* for the next WIRE_SNAPSHOT */

    /* What has arrived; the reader clears what it has dealt with. */
    bool has_hello, has_answer, has_failed, has_snapshot, has_estimate;
    uint32_t hello_flags;
    enum wire_failure failure;
    char failure_text[512];
    struct snapshot snapshot;
    char malloc_note[sizeof((struct process_figures){0}).malloc_note]; /* of that snapshot */
    struct wire_estimate estimate;
    int64_t collection_count;
    struct wanted_snapshot *wanted; /* oldest first */
    size_t wanted_count, wanted_capacity;
    bool is_exiting, has_farewell;
    enum wire_last_snapshot last_snapshot;

    int64_t origin_ns;   /* the recording's, on the process's clock */
    uint32_t *class_ids; /* by class number */
    size_t class_capacity;
    uint32_t resolver_class_id; /* that of WIRE_RESOLVER_CLASS, once it has come */
    struct heap_parts parts;
    struct process_memory memory; /* stored with the next WIRE_SNAPSHOT, and then cleared */
    struct value_layouts value_layouts;
    struct profile_sink *profile; /* or NULL */
    /* The one whose followed objects the next snapshot reports: perhaps another connection's. */
    struct profile_sink *sample_source;
    uint8_t *payload;
    size_t payload_capacity;
    char last_notice[512];
    bool has_met_pause_limit; /* in a collection */
};

/* The intake stays where it is. `memory_budget` is for converting a full snapshot. */
void intake_init(struct intake *intake, struct output *output, struct spool *spool, pid_t pid,
                 size_t memory_budget);
/* Leaves `profile` to the caller, as closing that can fail. */
void intake_free(struct intake *intake);

bool intake_accept(struct intake *intake, const struct frame *frame, struct error *error);

/* As the `method` column spells it. */
const char *intake_method_name(enum wire_method method);

/* WIRE_SNAPSHOT or WIRE_COLLECTION; in intake_snapshot.c. */
bool intake_store_snapshot(struct intake *intake, uint32_t type, struct decoder *decoder,
                           struct error *error);

#endif
