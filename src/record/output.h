/* The file that is being recorded into, and its current recording. Writes gather in one
 * transaction, so that a burst of collections costs one commit. */
#ifndef HEAPDB_RECORD_OUTPUT_H
#define HEAPDB_RECORD_OUTPUT_H

#include "record/options.h"
#include "record/process.h"
#include "store/store.h"

/* Zero-initialise. */
struct output {
    char path[PATH_MAX], folder[PATH_MAX];
    struct store *store;
    int64_t ring_bytes; /* 0 for no limit */
    bool has_warned_of_ring;

    int64_t recording_id; /* 0 between recordings */
    int64_t origin_ns;
    bool is_tentative; /* its row waits, uncommitted, for the first write that follows */
    bool has_heard_hello;
    int64_t snapshot_count; /* of this recording */
    int64_t commit_due_ns;  /* 0 while no transaction is open */
    int64_t fold_due_ns;    /* 0 while the file has every commit without its log */
};

bool output_check_folder(const char *folder, struct error *error);
/* Fails if the file cannot be written. A NULL path opens a store that vanishes. */
bool output_open(struct output *output, const char *path, struct error *error);
/* The same for the user's path, or else NAME-PID.heapdb. */
bool output_open_for(struct output *output, const struct capture_options *options,
                     const struct process *process, struct error *error);
/* These two take `ok`, whether all went well so far, and keep the first error. */
bool output_close(struct output *output, bool ok, struct error *error);
/* A NULL `ended_by` removes the recording. */
bool output_end_recording(struct output *output, const char *ended_by, bool ok,
                          struct error *error);

bool output_begin_recording(struct output *output, const struct process *process,
                            const struct capture_options *options, struct error *error);
/* The user's own keys come last, so that they win over the agent's. */
bool output_add_user_metadata(struct output *output, const struct capture_options *options,
                              struct error *error);

/* Call before a write. */
bool output_prepare(struct output *output, struct error *error);
bool output_commit(struct output *output, struct error *error);
/* Commits, and brings the file itself up to date: whoever copies it after a kill may well leave
 * its log behind. This waits for the disk, so it comes after what is urgent. */
bool output_fold(struct output *output, struct error *error);

#endif
