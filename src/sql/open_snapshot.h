/* The full snapshots that a virtual table has open. They stay open from one statement to the next,
 * as a subquery or a recursive query opens a new cursor for each row. */
#ifndef HEAPDB_SQL_OPEN_SNAPSHOT_H
#define HEAPDB_SQL_OPEN_SNAPSHOT_H

#include "base/map.h"
#include "sql/inverse.h"
#include "store/calls.h"
#include "store/classes.h"

struct open_snapshot {
    struct store *store;
    struct snapshot snapshot;
    struct object_reader *reader;
    struct class_catalog *catalog;
    struct inverse inverse; /* by class for `objects`, by target for `refs`; made when needed */
    struct map first_class; /* by name: the lowest id; made when needed */
    uint32_t *next_class;   /* by id: the next with the same name, or 0 */
    struct snapshot_calls calls; /* loaded when needed */
    unsigned user_count;         /* of cursors */
};

/* Zero-initialise, then set `store`. */
struct snapshot_pool {
    struct store *store;
    struct pooled_snapshot *items; /* by id: each full snapshot that the file has, or has had */
    size_t count, capacity, open_count;
    unsigned data_version; /* of the file when it was listed */
    bool is_listed;
    uint64_t clock; /* counts uses */
};

/* The first full snapshot with an id in the range, or NULL. It stays open while it has users. */
bool snapshot_pool_first(struct snapshot_pool *pool, int64_t first_id, int64_t last_id,
                         struct open_snapshot **snapshot, struct error *error);
void snapshot_pool_free(struct snapshot_pool *pool);

/* The lowest id of a class with this name, or 0. The others follow in `next_class`. */
bool open_snapshot_find_class(struct open_snapshot *snapshot, const char *name, uint32_t *class_id,
                              struct error *error);

#endif
