/* Turning FILE, FILE@ID and FILE@LABEL operands into snapshots. */
#ifndef HEAPDB_CLI_SELECTION_H
#define HEAPDB_CLI_SELECTION_H

#include "store/snapshot.h"

enum snapshot_need { NEED_CENSUS, NEED_FULL };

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
void selected_close(struct selected *selected);

struct series_filter {
    const char *since;     /* --since: an id, a label, or a duration back from the last; or NULL */
    const char *from, *to; /* ids or labels, both included; or NULL */
    int64_t pid;           /* --pid: which process of several; or 0 */
    enum snapshot_need need;
};

/* Snapshots of one process, oldest first, possibly from several files. */
struct series {
    struct selected *items;
    size_t count;
    int64_t *unix_ns; /* each item's wall time */
    struct store **stores;
    size_t store_count;
};

/* Gathers the snapshots of all operands. Refuses to mix processes, naming them and --pid. */
bool select_series(char *const *operands, size_t operand_count, const struct series_filter *filter,
                   struct series *series, struct error *error);
/* Keeps only the snapshots after a full collection, if there are two or more; says if it did. */
bool series_prefer_full_gc(struct series *series);
void series_close(struct series *series);

#endif
