/* The objects of several snapshots in the order of their classes' names, which spares a GROUP BY
 * SQLite's sorter. Objects of one name come as in a scan: by snapshot, then by id. */
#ifndef HEAPDB_SQL_CLASS_GROUPS_H
#define HEAPDB_SQL_CLASS_GROUPS_H

#include "sql/open_snapshot.h"

/* A row takes one to four bytes as a rule. What does not fit takes another pass over the file. */
enum { CLASS_GROUPS_BUDGET = 128 << 20 };

/* One copy of each name. SQLite may still use a name after its cursor has closed, so these are the
 * table's. Zero-initialise. */
struct lasting_names {
    struct map numbers; /* by name: its index + 1 */
    char **texts;
    size_t count, capacity;
};

void lasting_names_free(struct lasting_names *names);

struct grouped_row {
    int64_t snapshot_id;
    uint32_t object_id;   /* 0 after the last row */
    struct object object; /* without its address */
    const char *class;    /* one of the lasting names, or NULL */
    int class_size;
};

struct class_groups;

/* Of the full snapshots with ids in the range. It holds at most `budget` bytes of rows, and those
 * of one more chunk. Close `*groups` also after a failure. */
bool class_groups_open(struct snapshot_pool *pool, struct lasting_names *names, int64_t first_id,
                       int64_t last_id, size_t budget, struct class_groups **groups,
                       struct error *error);
/* The row holds until the next call. */
bool class_groups_next(struct class_groups *groups, const struct grouped_row **row,
                       struct error *error);
/* The same, but quicker, for a row that is at hand: it changes the one that was given last. False
 * if there is none. */
bool class_groups_step(struct class_groups *groups);
/* Takes NULL. */
void class_groups_close(struct class_groups *groups);

#endif
