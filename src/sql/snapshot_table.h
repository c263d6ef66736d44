/* What the virtual tables over full snapshots share: planning, and going through the snapshots.
 * A table only says how to find its rows within one snapshot. Its first column is snapshot_id. */
#ifndef HEAPDB_SQL_SNAPSHOT_TABLE_H
#define HEAPDB_SQL_SNAPSHOT_TABLE_H

#include "sql/class_groups.h"

enum key_type {
    KEY_ID,      /* equal to a number */
    KEY_RANGE,   /* equal to a number, or between two */
    KEY_ADDRESS, /* the same, and the number may be text in hex; only a table's first key */
    KEY_TEXT,
};

/* A column whose rows can be found without a scan. */
struct table_key {
    int column;
    enum key_type type;
    double rows; /* that one value usually has in one snapshot */
};

enum { NO_KEY = -1 };

/* The rows to find. Within a range, each row is checked again, so a table may give more. */
struct lookup {
    int column;        /* of a key, or NO_KEY for every row */
    int64_t low, high; /* both included */
    const char *text;
};

struct table_kind {
    const char *name, *declaration;
    const struct table_key *keys;
    size_t key_count;
    size_t position_size; /* of a cursor's place within a snapshot, which starts out zeroed */

    /* Sets the position to just before the first row. */
    bool (*start)(void *position, struct open_snapshot *snapshot, const struct lookup *lookup,
                  struct error *error);
    /* Moves to the next row and gives its number, which is below 2^40 and the same for any look-up
     * that finds this row; or 0 after the last. Other cursors use the same reader in between. */
    bool (*advance)(void *position, struct open_snapshot *snapshot, uint64_t *row_number,
                    struct error *error);
    bool (*column)(void *position, struct open_snapshot *snapshot, int column,
                   sqlite3_context *result, struct error *error);
    /* Of a table with a KEY_ADDRESS: the row's, or 0 for NULL. */
    bool (*address)(void *position, struct open_snapshot *snapshot, int64_t *address,
                    struct error *error);

    /* Of a table with a row for each object, whose scan can come grouped by class. */
    bool (*wants_groups)(const sqlite3_index_info *info);
    void (*grouped_column)(const struct grouped_row *row, int column, sqlite3_context *result);
};

bool snapshot_table_register(struct store *store, const struct table_kind *kind,
                             struct error *error);

/* Object ids from `first` to `last`; none when `first` is greater. */
struct id_range {
    uint32_t first, last;
};

/* The snapshot's objects with ids in the look-up's range; all of them when it has no key. */
struct id_range lookup_ids(const struct lookup *lookup, const struct open_snapshot *snapshot);
/* A short range is probably one of many, so its chunks are worth keeping. */
bool id_range_is_short(struct id_range range);

#endif
