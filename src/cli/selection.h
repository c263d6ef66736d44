/* Turning FILE, FILE@ID and FILE@LABEL operands into snapshots. ARCHIVE@ENTRY can stand for FILE.
 */
#ifndef HEAPDB_CLI_SELECTION_H
#define HEAPDB_CLI_SELECTION_H

#include "formats/input.h"
#include "store/snapshot.h"

enum snapshot_need {
    NEED_CENSUS, /* live figures for each class, which a background collection may lack */
    NEED_FULL,
    NEED_ANY, /* yet a bare FILE prefers a snapshot with live figures */
    /* A census will do, but the command tells more with objects, so a dump is read in full. */
    NEED_CENSUS_OR_MORE,
    NEED_CENSUS_OR_VALUES, /* the same, and with the contents of its objects */
};

struct selected {
    struct store *store;
    struct snapshot snapshot;
};

/* A bare FILE gives its latest snapshot that serves the need, with a notice if that skips one. */
bool select_snapshot(const char *operand, enum snapshot_need need, struct selected *selected,
                     struct error *error);
/* The same for an ID or LABEL in a store that is already open. */
bool select_in_store(struct store *store, const char *id_or_label, enum snapshot_need need,
                     struct snapshot *snapshot, struct error *error);
/* Takes a zeroed one, and one whose selection failed. */
void selected_close(struct selected *selected);

/* Opens FILE, FILE@ID or FILE@LABEL. `*id_or_label` points into the operand, or is NULL. */
bool select_file(const char *operand, enum snapshot_need need, struct store **store,
                 const char **id_or_label, struct error *error);
/* The same for a command that reads a whole file. */
bool select_whole_file(const char *operand, enum snapshot_need need, struct store **store,
                       struct error *error);
/* For a command that takes all files of an archive. With an id or label there is just one. On
 * failure there is nothing to close. */
bool select_inputs(const char *operand, struct inputs *inputs, const char **id_or_label,
                   struct error *error);
bool select_whole_inputs(const char *operand, struct inputs *inputs, struct error *error);
bool select_open(struct input *input, enum snapshot_need need, struct store **store,
                 struct error *error);
/* Lists the files of an archive to a user who must choose one. False. */
bool select_refuse_several(const struct inputs *inputs, struct error *error);
/* Closes a store that was only read. Takes NULL. */
void select_close_file(struct store *store);

bool snapshot_serves(const struct snapshot *snapshot, enum snapshot_need need);
/* Whether the text is all digits, and so an id and no label. */
bool select_is_id(const char *text, int64_t *snapshot_id);

struct series_filter {
    const char *since;     /* --since: an id, a label, or a duration back from the last; or NULL */
    const char *from, *to; /* ids or labels, both included; or NULL */
    int64_t pid;           /* --pid: which process of several; or 0 */
    int64_t recording_id;  /* of a single file; or 0 */
    enum snapshot_need need;
    bool allows_several_processes;
    bool needs_one_file;
    bool
        refuses_incomplete; /* else a snapshot that lacks objects is left out, unless it is alone */
    bool takes_allocations_alone; /* as one blank snapshot; see `allocations_are_alone` */
};

#define OPTION_SPEC_SINCE                                                                          \
    {                                                                                              \
        .name = "since", .type = OPTION_TEXT, .value_name = "WHEN",                                \
        .help = "start at this snapshot id or label, or this long before the last snapshot"        \
    }
#define OPTION_SPEC_TO                                                                             \
    {                                                                                              \
        .name = "to", .type = OPTION_TEXT, .value_name = "ID",                                     \
        .help = "end at this snapshot id or label"                                                 \
    }
#define OPTION_SPEC_PID                                                                            \
    {                                                                                              \
        .name = "pid", .letter = 'p', .type = OPTION_COUNT, .value_name = "PID",                   \
        .help = "which process, when the file holds several"                                       \
    }

/* Snapshots of one process, oldest first, possibly from several files. */
struct series {
    struct selected *items;
    size_t count;
    int64_t *unix_ns; /* each item's wall time */
    struct store **stores;
    size_t store_count;
};

/* Gathers the snapshots of all operands. Refuses to mix processes, naming them and --pid.
 * On success there is at least one; on failure there is nothing to close. */
bool select_series(char *const *operands, size_t operand_count, const struct series_filter *filter,
                   struct series *series, struct error *error);
/* Keeps only the preferred snapshots, if there are two or more; says if it did. */
bool series_prefer(struct series *series, bool (*is_preferred)(const struct snapshot *));
void series_close(struct series *series);

#endif
